# yaml-language-server: $schema=schema.json
schema: 1
provider: xai
shared:
  - &catalogues {from: unknown, source: "https://github.com/pydantic/genai-prices", checked: 2027-01-02,
                 confidence: two catalogues}
  - &long [{over: 199999, all: 2x}]  # xAI's bound of 200,000 is inclusive

cache:
  source: https://docs.x.ai/developers/advanced-api-usage/prompt-caching
  lifetimes:
    auto: {assumed: 5m, note: xAI caches on each server and guarantees nothing.}
  matching: {automatic: common_prefix, readable_after: 1s}

spellings:
  - {prefixes: [xai/]}
  - {host: a gateway, prefixes: [x-ai/, openrouter/x-ai/]}

models:
  grok-4.7: &grok
    prices:
      - {<<: *catalogues, input: 2, read: 0.50, output: 6, tiers: *long}
  grok-4.6: *grok
  grok-4.5:
    prices:
      - {<<: *catalogues, input: 2, read: 0.30, output: 6, tiers: *long}
