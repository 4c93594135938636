# yaml-language-server: $schema=schema.json
# CNY entries are the Beijing region, and USD entries the international one.
schema: 1
provider: alibaba
shared:
  - &page https://help.aliyun.com/zh/model-studio/model-pricing
  - &cny {from: unknown, currency: CNY, source: *page, checked: 2027-01-02, confidence: official (quoted)}
  - &usd {from: unknown, currency: USD, source: "https://github.com/BerriAI/litellm", checked: 2027-01-02,
          confidence: secondary}
  - &long [{over: 256000, all: 3x}]

cache: &cache
  source: https://help.aliyun.com/model-studio/context-cache
  lifetimes:
    auto: &implicit {assumed: 5m, note: Alibaba states no lifetime for the implicit cache.}
    5m: &explicit {write: 1.25x, renews: true, setting: Mark the prefix with cache_control.}
  read: 0.2x
  explicit_read: 0.1x
  matching:
    automatic: common_prefix
    breakpoints: 4
    marker: cache_control
    lookback: 20
    marks_tools: false
    readable_after: 1s  # an assumption: an explicit entry is readable once its response has finished

spellings:
  - {prefixes: [dashscope/]}
  - {host: a gateway, prefixes: [qwen/, alibaba/, openrouter/qwen/]}

modifiers:
  - {names: [batch], rates: {all: 0.5x}, cache_prices: false, source: *page, confidence: official}

models:
  qwen4-max:
    min_prefix: 1024
    cache:
      <<: *cache
      lifetimes: {auto: *implicit, 5m: *explicit, 1h: {write: 2x, renews: true}}
    prices:
      - {<<: *cny, from: 2026-11-16, input: 10, output: 30, read: 0.5, explicit_read: 0.5, confidence: secondary,
         note: Input and output are official. The sources give one hit price for both caches.}
      - {<<: *usd, from: 2026-11-16, input: 1.5, output: 4.5, read: 0.075, explicit_read: 0.075}
  qwen3.8-max:
    min_prefix: 1024
    prices:
      - {<<: *cny, input: 12, output: 36, read: 1.5, explicit_read: 1, confidence: secondary,
         note: Input and output are official.}
      - {<<: *usd, input: 2, output: 6, read: 0.25, explicit_read: unknown, write: {5m: unknown}}
  qwen3.8-flash:
    min_prefix: 1024
    prices:
      - {<<: *cny, input: 0.8, output: 2.7, read: 0.1, explicit_read: 0.1, write: {5m: 1.25}, confidence: secondary,
         source: "A user's listing of Alibaba's model catalogue API, 2026-10-07"}
  qwen3.7-max:
    min_prefix: 1024
    prices:
      - {<<: *cny, input: 12, output: 36}
      - {<<: *usd, input: 2.5, output: 7.5, confidence: two catalogues}
  qwen3.7-plus:
    min_prefix: 1024
    prices:
      - {<<: *cny, input: 2, output: 8, tiers: *long, note: A 20% promotion ran on unknown dates.}
      - {<<: *usd, input: 0.4, output: 1.6, tiers: *long, note: "models.dev gives 0.5 and 3, and 2 and 6 past 256K."}
