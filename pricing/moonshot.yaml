# yaml-language-server: $schema=schema.json
schema: 1
provider: moonshot
shared:
  - &catalogues {from: unknown, source: "https://github.com/pydantic/genai-prices", checked: 2027-01-02,
                 confidence: two catalogues}

cache:
  source: https://platform.kimi.com/docs/guide/context-caching
  lifetimes:
    5m: {write: 1x, renews: true, setting: Choose 5m in prompt_cache_options.}
    1h: {write: 2x, renews: true, setting: Choose 1h in prompt_cache_options.}
  read: 0.1x
  matching: &matching {automatic: common_prefix, readable_after: 1s}

spellings:
  - {prefixes: [moonshot/]}
  - {host: a gateway, prefixes: [moonshotai/, openrouter/moonshotai/]}

models:
  kimi-k3.1-pro:
    prices:
      - {<<: *catalogues, input: 2, output: 10}
  kimi-k3:
    prices:
      - {<<: *catalogues, input: 3, output: 15}
  kimi-k2.6:
    cache:
      lifetimes:
        auto: {assumed: 5m, note: No lifetime is known for this model.}
      matching: *matching
    prices:
      - {<<: *catalogues, input: 0.95, read: 0.16, output: 4}
