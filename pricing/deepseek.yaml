# yaml-language-server: $schema=schema.json
# The CNY and USD lists are separate. Neither is a conversion of the other.
schema: 1
provider: deepseek
shared:
  - &page https://api-docs.deepseek.com/quick_start/pricing
  - &genai https://github.com/pydantic/genai-prices
  - &usd {currency: USD, source: *page, checked: 2027-01-02, confidence: official}
  - &cny {<<: *usd, currency: CNY, source: "https://api-docs.deepseek.com/zh-cn/quick_start/pricing"}
  - &catalogues {<<: *usd, source: *genai, confidence: two catalogues}
  - &secondary {<<: *usd, source: *genai, confidence: secondary}
  - &half {all: 0.5x}
  - &night {input: 0.135, read: 0.035, output: 0.55}
  - &v3-1 {<<: *secondary, from: "2025-09-05T16:00Z", read: 0.07, input: 0.56, output: 1.68}
  - &v3-2 {<<: *catalogues, from: "2025-09-29T10:00Z", until: 2026-04-24, read: 0.028, input: 0.28, output: 0.42}

cache:
  source: https://api-docs.deepseek.com/guides/kv_cache
  lifetimes:
    auto: {assumed: 2h, note: "DeepSeek says hours to days, and promises nothing."}
  matching:
    automatic: whole_units
    unit_interval: 0    # unpublished, so off
    readable_after: 1s  # an assumption: DeepSeek says that building an entry takes seconds

spellings:
  - {prefixes: [""]}
  - {host: a gateway, prefixes: [deepseek/, openrouter/deepseek/]}

aliases:
  - {name: deepseek-chat, model: deepseek-v4-flash, from: 2026-04-24, until: 2026-07-24}
  - {name: deepseek-reasoner, model: deepseek-v4-flash, from: 2026-04-24, until: 2026-07-24}
  - {name: deepseek-v4-flash, model: deepseek-flash, from: "2026-09-10T04:00Z"}
  - {name: deepseek-v4-flash-vision-exp, model: deepseek-flash, from: "2026-09-10T04:00Z"}

peak_hours:
  - {from: unknown, until: "2025-09-05T16:00Z", utc_offset_hours: 0, hours: ["00:30-16:30"],
     source: *genai, confidence: secondary}
  - &peak {from: "2026-08-17T00:00+08:00", utc_offset_hours: 8, hours: ["09:00-12:00", "14:00-18:00"],
           source: *page, confidence: official}
  - {<<: *peak, from: "2026-08-23T00:00+08:00", weekends: false, source: *genai, confidence: two catalogues}
  - <<: *peak
    from: "2026-09-19T00:00+08:00"
    weekends: false
    holidays: [2026-09-25, 2026-09-26, 2026-09-27, 2026-10-01, 2026-10-02, 2026-10-03, 2026-10-04, 2026-10-05,
               2026-10-06, 2026-10-07]
    holidays_known_until: "2027-01-01T00:00+08:00"
    note: The rule is official. Its date and the list of holidays are from secondary sources.

models:
  deepseek-flash:
    aliases: [deepseek-v4.1-flash]
    prices:
      - {<<: *usd, from: "2026-09-10T04:00Z", read: 0.006, input: 0.30, output: 1.20, off_peak: *half}
      - {<<: *cny, from: "2026-09-10T04:00Z", read: 0.04, input: 2, output: 8, off_peak: *half}
  deepseek-v4-flash:
    prices:
      - {<<: *usd, from: 2026-04-24, read: 0.028, input: 0.14, output: 0.28, confidence: official (quoted)}
      - {<<: *usd, from: "2026-04-26T12:15Z", read: 0.0028, input: 0.14, output: 0.28}
      - {<<: *usd, from: "2026-08-16T16:00Z", read: 0.014, input: 0.44, output: 1.32, off_peak: *half}
      - {<<: *cny, from: 2026-04-24, read: 0.2, input: 1, output: 2, confidence: official (quoted),
         note: The read price is derived from the size of the later cut.}
      - {<<: *cny, from: "2026-04-26T12:15Z", read: 0.02, input: 1, output: 2}
      - {<<: *cny, from: "2026-08-16T16:00Z", read: 0.10, input: 3, output: 9, off_peak: *half}
  deepseek-v4-pro:
    prices:
      - {<<: *usd, from: 2026-04-24, read: 0.145, input: 1.74, output: 3.48, confidence: official (quoted),
         note: "The launch list. A 75% discount began on an unknown day, perhaps at launch."}
      - {<<: *usd, from: "2026-04-26T12:15Z", read: 0.003625, input: 0.435, output: 0.87}
      - {<<: *usd, from: "2026-08-16T16:00Z", read: 0.044, input: 1.32, output: 3.96, off_peak: *half}
      - {<<: *cny, from: 2026-04-24, read: 1, input: 12, output: 24, confidence: official (quoted),
         note: "The launch list, with a derived read price. A 75% discount began on an unknown day."}
      - {<<: *cny, from: "2026-04-26T12:15Z", read: 0.025, input: 3, output: 6}
      - {<<: *cny, from: "2026-08-16T16:00Z", read: 0.30, input: 9, output: 27, off_peak: *half}
  deepseek-chat:
    prices:
      - {<<: *usd, from: 2024-08-02, read: 0.014, input: 0.14, output: 0.28,
         source: "https://api-docs.deepseek.com/news/news0802", note: The output price is from one catalogue.}
      - {<<: *usd, from: 2025-02-08, read: 0.07, input: 0.27, output: 1.10, off_peak: *night,
         source: "https://api-docs.deepseek.com/news/news1226", note: Off-peak prices are from one catalogue.}
      - *v3-1
      - *v3-2
      - {<<: *cny, from: 2024-08-02, read: 0.1, input: 1, output: 2,
         source: "https://api-docs.deepseek.com/news/news0802"}
      - {<<: *cny, from: 2025-02-08, until: "2025-09-05T16:00Z", read: 0.5, input: 2, output: 8,
         off_peak: {all: unknown}, source: "https://api-docs.deepseek.com/news/news1226"}
  deepseek-reasoner:
    prices:
      - {<<: *catalogues, from: 2025-01-20, read: 0.14, input: 0.55, output: 2.19, off_peak: *night,
         note: Off-peak prices are from one catalogue.}
      - *v3-1
      - *v3-2
