# yaml-language-server: $schema=schema.json
schema: 1
provider: minimax
shared:
  - &catalogues {from: unknown, source: "https://github.com/pydantic/genai-prices", checked: 2027-01-02,
                 confidence: two catalogues}

cache:
  lifetimes:
    auto: {assumed: 5m, note: MiniMax's cache rules are unknown.}
  matching: {automatic: common_prefix, readable_after: 1s}

spellings:
  - {host: a gateway, prefixes: [minimax/, openrouter/minimax/]}

models:
  minimax-m3:
    prices:
      - {<<: *catalogues, input: 0.30, read: 0.06, output: 1.2, tiers: [{over: 512000, all: 2x}]}
