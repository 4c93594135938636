# yaml-language-server: $schema=schema.json
schema: 1
provider: zai
shared:
  - &catalogues {from: unknown, source: "https://github.com/pydantic/genai-prices", checked: 2027-01-02,
                 confidence: two catalogues}

cache:
  lifetimes:
    auto: {assumed: 5m, note: The lifetime of GLM's cache is unknown.}
  matching: {automatic: common_prefix, readable_after: 1s}

spellings:
  - {prefixes: [zai/]}
  - {host: a gateway, prefixes: [z-ai/, openrouter/z-ai/]}

models:
  glm-5.4: &glm
    prices:
      - {<<: *catalogues, input: 1.4, read: 0.26, output: 4.4}
  glm-5.3: *glm
  glm-5.2: *glm
  glm-5.1: *glm
