# yaml-language-server: $schema=schema.json
schema: 1
provider: openai
shared:
  - &page https://developers.openai.com/api/docs/pricing
  - &guide https://developers.openai.com/api/docs/guides/prompt-caching
  - &genai https://github.com/pydantic/genai-prices
  - &official {source: *page, checked: 2027-01-02, confidence: official}
  - &catalogues {source: *genai, checked: 2027-01-02, confidence: two catalogues}
  - &secondary {source: *genai, checked: 2027-01-02, confidence: secondary}
  - &long [{over: 272000, input: 2x, output: 1.5x}]
  - &settings {cache_key: tools, parallel_tool_calls: tools, output_format: system, effort: tools, verbosity: tools}
  # Before GPT-5.6 the cache is automatic, writes are free and entries fade rather than expire.
  - &in-memory
    source: *guide
    lifetimes:
      auto: {assumed: 10m, fades: [5m, 1h], note: "OpenAI says 5 to 10 idle minutes, and at most an hour."}
    matching: &stepped {automatic: common_prefix, step: 128, readable_after: 1s, settings: *settings}
  - &extended
    <<: *in-memory
    lifetimes:
      auto: {assumed: 30m, fades: [5m, 24h], retentions: {in_memory: 10m},
             note: "OpenAI says that 24h retention, the default since 2026-05-29, typically lasts 30 minutes."}

web_search_per_thousand: 10  # from LiteLLM 1.116.0, checked 2027-01-04

cache:
  source: *guide
  lifetimes:
    30m: {write: 1.25x, renews: true, setting: 'Set "ttl": "30m" in prompt_cache_options.'}
    12h: {write: 2.5x, renews: false, read_keeps: 30m, from: 2026-10-20,
          setting: 'Set "ttl": "12h" in prompt_cache_options.',
          note: The 12h lifetime is on the Responses API only.}
  read: 0.1x
  breakpoint_after_tail: true
  matching:
    automatic: message_ends
    breakpoints: 4
    marker: prompt_cache_breakpoint
    lookback: 20
    lookup_first: 2
    lookup_latest: 50   # the guide says 50 and the December 2026 SDK says 80
    readable_after: 1s  # an assumption: OpenAI does not say
    settings: *settings

spellings:
  - {prefixes: ["", openai/]}
  - {host: OpenRouter, prefixes: [openrouter/openai/]}
  - {host: Azure, prefixes: [azure/]}

modifiers:
  - {names: [batch], rates: {all: 0.5x}, source: *page, confidence: official,
     note: The page prints gpt-5.4's read of 0.125 as 0.13.}
  - names: [batch]
    models: [gpt-4o, gpt-4o-2024-05-13, gpt-4o-mini, gpt-4.1, gpt-4.1-mini, gpt-4.1-nano, o3, o4-mini]
    rates: {all: 0.5x}
    cache_prices: false
    source: *page
    confidence: official
  - {names: [flex], rates: {all: 0.5x}, excludes: [batch, fast, priority], source: *page, confidence: official}
  - names: [flex]
    models: [gpt-4o, gpt-4o-2024-05-13, gpt-4o-mini, gpt-4.1, gpt-4.1-mini, gpt-4.1-nano, o3, o4-mini,
             gpt-6.2-sol, gpt-6.2-astra, gpt-6.3-astra]
    rates: {all: unknown}
    source: *page
    confidence: official
  - &fast {names: [fast, priority], rates: {all: 2x}, excludes: [batch], source: *page, confidence: official}
  - {<<: *fast, models: [gpt-5.6-sol, gpt-5.6-terra, gpt-5.6-luna], until: 2026-08-05, long_context: unknown}
  - {<<: *fast, models: [gpt-5.5], rates: {all: 2.5x}, long_context: unknown}
  - {<<: *fast, models: [gpt-5.4], long_context: unknown}
  - {<<: *fast, models: [gpt-5-mini], rates: {all: 1.8x}}
  - {<<: *fast, models: [gpt-4.1, gpt-4.1-mini, gpt-4o-2024-05-13, o3], rates: {all: 1.75x}}
  - {<<: *fast, models: [gpt-4o], rates: {all: 1.7x}}
  - {<<: *fast, models: [gpt-4o-mini], rates: {input: 0.25, read: 0.125, output: 1}}
  - {<<: *fast, models: [o4-mini], rates: {input: 2, read: 0.50, output: 8}}
  - {<<: *fast, models: [gpt-5.4-nano, gpt-5-nano], rates: {all: unknown}}
  - {names: [ultrafast], models: [gpt-6.2-sol, gpt-6.2-astra], until: 2027-03-01, rates: {all: 3x},
     source: *genai, confidence: two catalogues}
  - {names: [ultrafast], models: [gpt-6.2-sol, gpt-6.2-astra], from: 2027-03-01, rates: {all: 6x},
     source: *genai, confidence: secondary}
  - {names: [ultrafast], models: [gpt-6-astra, gpt-6.1-sol], rates: {all: 6x},
     source: "https://github.com/BerriAI/litellm", confidence: secondary}
  - {names: [regional, us, eu], rates: {all: 1.1x}, source: *page, confidence: official}
  - names: [regional, us, eu]
    models: [gpt-5.2, gpt-5.1, gpt-5, gpt-5-mini, gpt-5-nano, gpt-4.1, gpt-4.1-mini, gpt-4.1-nano, gpt-4o,
             gpt-4o-2024-05-13, gpt-4o-mini, o3, o4-mini]
    rates: {all: 1x}
    note: The regional premium is for models released on or after 2026-03-05.
    source: *page
    confidence: official
  - {names: [2h, 8h], rates: {all: unknown}, source: "https://github.com/openai/openai-python", confidence: official,
     note: Background completion windows are discounted by an unpublished amount.}

models:
  gpt-6.3-astra:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-12-11, input: 8, output: 40, read: 0.05x, tiers: *long}
  gpt-6.2-astra:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-11-17, input: 8, output: 40, read: 0.05x, tiers: *long}
  gpt-6.2-sol:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-11-17, input: 2, output: 10, read: 0.05x, tiers: *long}
  gpt-6.1-terra:
    min_prefix: 1024
    prices:
      - {<<: *official, from: 2026-10-26, input: 1, output: 5, read: 0.05x, tiers: *long,
         source: "https://developers.openai.com/zh-Hans/api/docs/models/gpt-6.1-terra"}
  gpt-6.1-sol:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-09-29, input: 2, output: 10, read: 0.05x, tiers: *long}
  gpt-6-astra:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-09-03, input: 10, output: 50, tiers: *long}
  gpt-6-sol:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-09-22, input: 2, output: 10, tiers: *long}
  gpt-6-luna:
    min_prefix: 1024
    prices:
      - {<<: *catalogues, from: 2026-09-22, input: 0.10, output: 0.50, tiers: *long}
  gpt-5.6-sol:
    aliases: [gpt-5.6]
    min_prefix: 1024
    prices:
      - {<<: *secondary, from: 2026-07-09, input: 5, output: 30, tiers: *long, note: The date is official.}
      - {<<: *official, from: 2026-08-21, input: 4, output: 20, tiers: *long, note: A promotion.}
      - {<<: *catalogues, from: 2026-12-01, input: 5, output: 30, tiers: *long, note: The date is from one catalogue.}
  gpt-5.6-terra:
    min_prefix: 1024
    prices:
      - {<<: *secondary, from: 2026-07-09, input: 2.5, output: 15, tiers: *long}
      - {<<: *official, from: 2026-07-30, input: 2, output: 12, tiers: *long}
  gpt-5.6-luna:
    aliases: [gpt-5.6-luna-20260709]
    min_prefix: 1024
    prices:
      - {<<: *secondary, from: 2026-07-09, input: 1, output: 6, tiers: *long}
      - {<<: *official, from: 2026-07-30, input: 0.20, output: 1.20, tiers: *long}

  gpt-5.5:
    aliases: [gpt-5.5-2026-04-23]
    min_prefix: 1024
    cache: {<<: *extended, matching: {<<: *stepped, step: 2048}}
    prices:
      - {<<: *official, from: 2026-04-24, input: 5, read: 0.50, output: 30, tiers: *long}
  gpt-5.4:
    aliases: [gpt-5.4-2026-03-05]
    min_prefix: 1024
    cache: *extended
    prices:
      - {<<: *official, from: 2026-03-05, input: 2.5, read: 0.25, output: 15, tiers: *long}
  gpt-5.4-mini:
    aliases: [gpt-5.4-mini-2026-03-17]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: 2026-03-17, input: 0.75, read: 0.075, output: 4.5}
  gpt-5.4-nano:
    aliases: [gpt-5.4-nano-2026-03-17, gpt-5.4-nano-20260317]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: unknown, input: 0.20, read: 0.02, output: 1.25}
  gpt-5.2:
    aliases: [gpt-5.2-2025-12-11, gpt-5.2-20251211]
    min_prefix: 1024
    cache: *extended
    prices:
      - {<<: *official, from: 2025-12-11, input: 1.75, read: 0.175, output: 14}
  gpt-5.1:
    aliases: [gpt-5.1-2025-11-13]
    min_prefix: 1024
    cache: *extended
    prices:
      - {<<: *official, from: 2025-11-13, input: 1.25, read: 0.125, output: 10}
  gpt-5:
    aliases: [gpt-5-2025-08-07]
    min_prefix: 1024
    cache: *extended
    prices:
      - {<<: *official, from: 2025-08-07, input: 1.25, read: 0.125, output: 10}
  gpt-5-mini:
    aliases: [gpt-5-mini-2025-08-07]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: unknown, input: 0.25, read: 0.025, output: 2}
  gpt-5-nano:
    aliases: [gpt-5-nano-2025-08-07]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: unknown, input: 0.05, read: 0.005, output: 0.40}
  gpt-4.1:
    aliases: [gpt-4.1-2025-04-14]
    min_prefix: 1024
    cache: *extended
    prices:
      - {<<: *official, from: 2025-04-14, input: 2, read: 0.50, output: 8}
  gpt-4.1-mini:
    aliases: [gpt-4.1-mini-2025-04-14]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: unknown, input: 0.40, read: 0.10, output: 1.60}
  gpt-4.1-nano:
    aliases: [gpt-4.1-nano-2025-04-14]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: unknown, input: 0.10, read: 0.025, output: 0.40}
  gpt-4o:
    aliases: [gpt-4o-2024-08-06, gpt-4o-2024-11-20]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: 2024-10-01, input: 2.5, read: 1.25, output: 10, note: The date is the start of caching.}
  gpt-4o-2024-05-13:
    cache: {lifetimes: {}, source: *page}
    prices:
      - {<<: *official, from: 2024-05-13, input: 5, output: 15}
  gpt-4o-mini:
    aliases: [gpt-4o-mini-2024-07-18]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: 2024-07-18, input: 0.15, read: 0.075, output: 0.60}
  o3:
    aliases: [o3-2025-04-16]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: 2025-06-10, input: 2, read: 0.50, output: 8, note: The date is from one catalogue.}
  o4-mini:
    aliases: [o4-mini-2025-04-16]
    min_prefix: 1024
    cache: *in-memory
    prices:
      - {<<: *official, from: 2025-04-16, input: 1.10, read: 0.275, output: 4.40}
