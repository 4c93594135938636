# yaml-language-server: $schema=schema.json
# The Gemini API. Output includes thinking. Storage is per million tokens an hour.
schema: 1
provider: google
shared:
  - &page https://ai.google.dev/gemini-api/docs/pricing
  - &guide https://ai.google.dev/gemini-api/docs/caching
  - &genai https://github.com/pydantic/genai-prices
  - &quoted {from: unknown, source: *page, checked: 2027-01-02, confidence: official (quoted)}
  - &catalogues {<<: *quoted, source: *genai, confidence: two catalogues}
  - &secondary {<<: *catalogues, confidence: secondary}
  - &long [{over: 200000, input: 2x, output: 1.5x}]
  - &implicit {assumed: 5m, note: Google states no lifetime for the implicit cache.}
  - &gemini-4
    source: *guide
    lifetimes: {auto: *implicit}
    read: 0.05x
    matching: {automatic: common_prefix, holdback: 2050, readable_after: 1s}
    note: Gemini 4 is assumed to bill the last 2,050 tokens of a prompt as input, even when they are cached.

# In OpenAI's format, Gemini counts thinking in `total_tokens` alone.
total_hides_reasoning: true
# Grounding has a free monthly allowance, which a log does not show. Its queries are listed as unpriced
# unless a price file of your own sets `web_search_per_thousand`.

cache:
  source: *guide
  lifetimes:
    auto: *implicit
    1h:
      renews: false
      storage: true
      any_length: true
      note: Creating a cache is assumed to cost the input price once, as on Vertex AI, and storage to be
        billed for the whole TTL. The explicit minimum is unknown, so the implicit one is used.
  read: 0.1x
  matching: {automatic: common_prefix, readable_after: 1s}

spellings:
  - {prefixes: ["", models/, gemini/]}
  - {host: a gateway, prefixes: [google/, openrouter/google/], dated_aliases: false}
  - {host: Vertex AI, prefixes: [vertex_ai/, publishers/google/models/], dated_aliases: false}

aliases:
  - {name: gemini-2.5-pro, model: gemini-3.8-flash, from: 2026-12-01}
  - {name: gemini-2.5-flash, model: gemini-3.5-flash-lite, from: 2026-12-01}

modifiers:
  - {names: [batch], rates: {all: 0.5x}, source: *genai, confidence: two catalogues}
  - {names: [batch], models: [gemini-2.5-pro, gemini-2.5-flash, gemini-3-flash-preview, gemini-3.1-pro-preview],
     rates: {all: 0.5x, read: 1x}, source: *genai, confidence: two catalogues}
  - {names: [priority], rates: {all: 1.8x}, source: *genai, confidence: two catalogues}
  - {names: [flex], rates: {all: 0.5x}, source: *genai, confidence: secondary}
  - names: [flex]
    models: [gemini-2.5-pro, gemini-2.5-flash, gemini-3-flash-preview, gemini-3.1-pro-preview, gemini-3.1-flash-lite]
    rates: {all: unknown}
    source: *genai
    confidence: secondary
  - {names: [regional], rates: {all: 1.1x}, source: *genai, confidence: secondary, note: Vertex AI multi-region.}

models:
  gemini-4-carbon:
    min_prefix: 4096
    cache: *gemini-4
    prices:
      - {<<: *quoted, input: 2, output: 10}
      - {<<: *quoted, from: 2026-12-01, input: 4, output: 20}
  gemini-4-argon:
    min_prefix: 4096
    cache: *gemini-4
    prices:
      - {<<: *secondary, input: 2, output: 10}
      - {<<: *catalogues, from: 2026-12-01, input: 4, output: 20}
  gemini-4-neon:
    min_prefix: 4096
    cache: *gemini-4
    note: &vertex-write One catalogue says that Vertex AI bills writes at 1.25x from 2027-01-12. That is not priced.
    prices:
      - {<<: *catalogues, from: 2026-11-18, input: 3, output: 15, note: The date is from one catalogue.}
  gemini-4-hydrogen:
    min_prefix: 4096
    cache: *gemini-4
    note: *vertex-write
    prices:
      - {<<: *catalogues, input: 1.5, output: 7.5}
  gemini-3.8-flash:
    min_prefix: 4096
    prices:
      - {<<: *quoted, input: 0.75, output: 3.75, storage: 0.50}
      - {<<: *quoted, from: 2027-01-01, input: 1.5, output: 7.5, storage: 1.00}
  gemini-3.7-flash:
    min_prefix: 4096  # from LiteLLM 1.116.0
    prices: &flash
      - {<<: *catalogues, input: 0.75, output: 3.75, storage: 0.50}
      - {<<: *secondary, from: 2027-01-01, input: 1.5, output: 7.5, storage: unknown}
  gemini-3.6-flash:
    min_prefix: 4096
    prices: *flash
  gemini-3.5-flash:
    min_prefix: 4096  # from LiteLLM 1.116.0
    aliases: [gemini-3.5-flash-20260519]
    prices:
      - {<<: *catalogues, input: 1.5, output: 9, storage: unknown}
  gemini-3.5-flash-lite:
    prices:
      - {<<: *catalogues, input: 0.30, output: 2.5, storage: unknown}
  gemini-3.1-flash-lite:
    aliases: [gemini-3.1-flash-lite-20260507]
    prices:
      - {<<: *catalogues, input: 0.25, output: 1.5, storage: unknown}
  gemini-3-flash-preview:
    aliases: [gemini-3-flash-preview-20251217]
    min_prefix: 1024
    note: The minimum prefix is from an older version of Google's guide.
    prices:
      - {<<: *catalogues, input: 0.50, output: 3, storage: unknown}
  gemini-3.1-pro-preview:
    min_prefix: 4096
    prices:
      - {<<: *quoted, input: 2, output: 12, storage: 4.50, tiers: *long}
  gemini-2.5-pro:
    min_prefix: 2048
    prices:
      - {<<: *quoted, input: 1.25, output: 10, storage: 4.50, tiers: *long}
  gemini-2.5-flash:
    min_prefix: 2048
    prices:
      - {<<: *quoted, input: 0.30, output: 2.5, storage: 1.00}
