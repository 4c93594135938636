# yaml-language-server: $schema=schema.json
schema: 1
provider: anthropic
shared:
  - &page https://platform.claude.com/docs/en/about-claude/pricing
  - &notes https://platform.claude.com/docs/en/release-notes/overview
  - &genai https://github.com/pydantic/genai-prices
  - &official {source: *page, checked: 2027-01-02, confidence: official}
  - &catalogues {source: *genai, checked: 2027-01-02, confidence: two catalogues}
  - &secondary {source: *genai, checked: 2027-01-02, confidence: secondary}
  - &long [{over: 200000, input: 2x, output: 1.5x}]

cache:
  source: https://platform.claude.com/docs/en/build-with-claude/prompt-caching
  lifetimes:
    5m: {write: 1.25x, renews: true, setting: 'Set "ttl": "5m" in cache_control, or promptCacheTtl in Claude Code.'}
    1h: {write: 2x, renews: true, setting: 'Set "ttl": "1h" in cache_control, or promptCacheTtl in Claude Code.'}
  read: 0.1x
  matching:
    breakpoints: 4
    marker: cache_control
    excess_breakpoints: rejected
    lookback: 20
    merges_tool_runs: true
    longest_ttl_first: true
    tool_overhead: 315  # hidden tokens after the system prompt when tools are sent, as seen in public recordings
    readable_after: 1s  # an assumption: an entry is readable once the first response begins
    setting_defaults: {effort: high}  # an assumption for the newest models
    settings:           # the first part of the prompt that a change loses
      speed: system
      server_tools: system
      citations: system
      tool_choice: messages
      images: messages
      thinking: messages  # some models lose tools and system too
      effort: messages
      output_format: messages

web_search_per_thousand: 10
# Refusals before any output that cost nothing; `uncategorized` stands for null. Checked 2027-01-04 at
# https://platform.claude.com/docs/en/build-with-claude/refusals-and-fallback/pricing
unbilled_refusals: [cyber, cryptanalysis, general_harms, uncategorized]

spellings:
  - {prefixes: ["", anthropic/], suffixes: ["@default"]}
  - {prefixes: [anthropic/], suffixes: [":batch"], modifier: batch}
  - {prefixes: [anthropic/], suffixes: [-fast], modifier: fast}
  - {host: OpenRouter, prefixes: [openrouter/anthropic/]}
  - {host: Vertex AI, prefixes: [vertex_ai/], suffixes: ["@default"]}
  - host: Bedrock
    prefixes: [anthropic., global.anthropic., bedrock/anthropic., bedrock/global.anthropic.]
    suffixes: &bedrock [-v1, "-v1:0", "-v2:0"]
  - host: Bedrock
    prefixes: [us.anthropic., eu.anthropic., au.anthropic., jp.anthropic., apac.anthropic.,
               bedrock/us.anthropic., bedrock/eu.anthropic., bedrock/au.anthropic.,
               bedrock/jp.anthropic., bedrock/apac.anthropic.]
    suffixes: *bedrock
    modifier: regional
  - {host: Bedrock, prefixes: [us-gov.anthropic.], suffixes: *bedrock, modifier: us-gov}

modifiers:
  - {names: [batch], rates: {all: 0.5x}, source: *page, confidence: official}
  - {names: [us], rates: {all: 1.1x}, source: *page, confidence: official}
  - names: [us]
    models: [claude-opus-4-5, claude-sonnet-4-5, claude-haiku-4-5, claude-opus-4-1, claude-opus-4, claude-sonnet-4,
             claude-3-7-sonnet, claude-3-5-sonnet, claude-3-5-haiku, claude-3-haiku]
    rates: {all: 1x}
    note: The premium for US-only inference starts with the 4.6 models.
    source: *page
    confidence: official
  - {names: [regional], rates: {all: 1.1x}, source: *page, confidence: official}
  - names: [regional]
    models: [claude-opus-4-1, claude-opus-4, claude-sonnet-4, claude-3-7-sonnet, claude-3-5-sonnet,
             claude-3-5-haiku, claude-3-haiku]
    rates: {all: 1x}
    note: The premium for regional cloud endpoints starts with the 4.5 models.
    source: *page
    confidence: official
  - &fast {names: [fast], models: [claude-opus-5], rates: {all: 2x}, excludes: [batch], long_context: waived,
           source: *page, confidence: official}
  - {<<: *fast, models: [claude-opus-4-8], until: 2026-11-30, note: The end date is from one secondary source.}
  - {<<: *fast, models: [claude-opus-5-5, claude-fable-5-2, claude-mythos-5-2], source: *genai, confidence: two catalogues}
  - {<<: *fast, models: [claude-opus-5-6], source: *genai, confidence: secondary, note: Only through Google Cloud.}
  - {<<: *fast, models: [claude-opus-4-6], from: 2026-02-07, until: 2026-06-29, rates: {all: 6x}}
  - {<<: *fast, models: [claude-opus-4-6], from: 2026-06-29, rates: {all: 1x}, source: *notes}
  - {<<: *fast, models: [claude-opus-4-7], from: 2026-05-12, until: 2026-07-24, rates: {all: unknown}, source: *notes}

models:
  claude-fable-5-2: &fable-5-2
    min_prefix: 512
    prices:
      - {<<: *catalogues, from: 2026-11-09, input: 8, output: 40, read: 0.025x, note: Input and output are official.}
  claude-mythos-5-2: *fable-5-2
  claude-fable-5-1: &fable-5-1
    min_prefix: 512
    prices:
      - {<<: *official, from: 2026-09-01, input: 10, output: 50, read: 0.025x, note: The date is from a secondary source.}
  claude-mythos-5-1: *fable-5-1
  claude-fable-5: &fable-5
    min_prefix: 512
    prices:
      - {<<: *official, from: 2026-06-09, input: 10, output: 50}
  claude-mythos-5: *fable-5

  claude-opus-5-6:
    min_prefix: 512  # from LiteLLM 1.116.0
    prices:
      - {<<: *secondary, from: 2026-12-21, input: 4, output: 20, read: 0.05x, note: "Input, output and date are official."}
  claude-opus-5-5:
    min_prefix: 512
    prices:
      - {<<: *official, from: 2026-09-22, input: 4, output: 20, read: 0.05x, note: The date is from a secondary source.,
         source: "https://platform.claude.com/docs/zh-CN/models/opus-5-5/overview"}
  claude-opus-5:
    min_prefix: 512
    prices:
      - {<<: *official, from: 2026-07-24, input: 5, output: 25}
  claude-opus-4-8:
    min_prefix: 1024
    prices:
      - {<<: *official, from: 2026-05-28, input: 5, output: 25}
  claude-opus-4-7:
    min_prefix: 2048
    prices:
      - {<<: *official, from: 2026-04-16, input: 5, output: 25}
  claude-opus-4-6:
    min_prefix: 4096
    prices:
      - {<<: *official, from: 2026-02-05, input: 5, output: 25, tiers: *long}
      - {<<: *official, from: 2026-03-13, input: 5, output: 25}
  claude-opus-4-5:
    aliases: [claude-opus-4-5-20251101]
    min_prefix: 4096
    retired: 2027-01-22
    note: The retirement date is from one secondary source.
    prices:
      - {<<: *official, from: 2025-11-24, input: 5, output: 25}
  claude-opus-4-1:
    strips_thinking: true
    aliases: [claude-opus-4-1-20250805]
    min_prefix: 1024
    retired: 2026-08-05
    prices:
      - {<<: *official, from: 2025-08-05, input: 15, output: 75}
  claude-opus-4:
    strips_thinking: true
    aliases: [claude-opus-4-20250514, claude-opus-4-0]
    min_prefix: 1024
    retired: 2026-06-15
    prices:
      - {<<: *official, from: 2025-05-22, input: 15, output: 75}

  claude-sonnet-5-6:
    min_prefix: 512  # from LiteLLM 1.116.0
    prices:
      - {<<: *secondary, from: 2026-12-21, input: 2, output: 10, read: 0.05x, note: Input and output are official.}
  claude-sonnet-5-5:
    min_prefix: 512
    prices:
      - {<<: *official, from: 2026-09-28, input: 2, output: 10, note: The date is from a secondary source.,
         source: "https://platform.claude.com/docs/zh-CN/models/sonnet-5-5/overview"}
      - {<<: *official, from: 2026-10-07, input: 2, output: 10, read: 0.05x, source: *notes, confidence: official (quoted)}
  claude-sonnet-5:
    min_prefix: 1024
    prices:
      - {<<: *official, from: 2026-06-30, input: 2, output: 10, note: The rise announced for 2026-09-01 was cancelled.}
  claude-sonnet-4-6:
    aliases: [claude-4.6-sonnet-20260217]
    min_prefix: 1024
    note: The minimum prefix was documented as 2,048 in February 2026; the date of the change is unknown.
    prices:
      - {<<: *official, from: 2026-02-17, input: 3, output: 15, tiers: *long}
      - {<<: *official, from: 2026-03-13, input: 3, output: 15}
  claude-sonnet-4-5:
    strips_thinking: true
    aliases: [claude-sonnet-4-5-20250929, claude-4.5-sonnet-20250929]
    min_prefix: 1024
    retired: 2026-11-30
    note: The retirement date is from one secondary source.
    prices:
      - {<<: *official, from: 2025-09-29, input: 3, output: 15, tiers: *long}
      - {<<: *official, from: 2026-04-30, input: 3, output: 15}
  claude-sonnet-4:
    strips_thinking: true
    aliases: [claude-sonnet-4-20250514, claude-sonnet-4-0]
    min_prefix: 1024
    retired: 2026-06-15
    prices:
      - {<<: *official, from: 2025-05-22, input: 3, output: 15}
      - {<<: *official, from: 2025-08-12, input: 3, output: 15, tiers: *long}
      - {<<: *official, from: 2026-04-30, input: 3, output: 15}
  claude-3-7-sonnet:
    strips_thinking: true
    aliases: [claude-3-7-sonnet-20250219, claude-3-7-sonnet-latest, claude-sonnet-3-7]
    min_prefix: 1024
    retired: 2026-02-19
    prices:
      - {<<: *official, from: 2025-02-24, input: 3, output: 15}
  claude-3-5-sonnet:
    aliases: [claude-3-5-sonnet-20240620, claude-3-5-sonnet-20241022, claude-3-5-sonnet-latest, claude-sonnet-3-5]
    min_prefix: 1024
    retired: 2025-10-28
    prices:
      - {<<: *secondary, from: 2024-08-14, input: 3, output: 15, note: The date is the start of caching.}

  claude-haiku-5-5:
    min_prefix: 512
    prices:
      - {<<: *official, from: 2026-10-07, input: 0.10, output: 0.50, tiers: [{over: 100000, all: 5x}],
         source: "https://platform.claude.com/docs/zh-CN/models/haiku-5-5/overview"}
  claude-haiku-4-5:
    strips_thinking: true
    aliases: [claude-haiku-4-5-20251001, claude-4.5-haiku-20251001]
    min_prefix: 4096
    prices:
      - {<<: *official, from: 2025-10-15, input: 1, output: 5}
  claude-3-5-haiku:
    aliases: [claude-3-5-haiku-20241022, claude-3-5-haiku-latest, claude-haiku-3-5]
    min_prefix: 2048
    retired: 2026-02-19
    prices:
      - {<<: *official, from: unknown, input: 0.80, output: 4}
  claude-3-haiku:
    aliases: [claude-3-haiku-20240307, claude-haiku-3]
    min_prefix: 2048
    retired: 2026-04-20
    prices:
      - {<<: *official, from: unknown, input: 0.25, output: 1.25, read: 0.03, write: {5m: 0.30}}
