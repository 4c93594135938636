"""A request-by-request simulation that shares no code with the engine. Costs are input-token equivalents."""

import math


def draw_gap(rng, kind, mean, spread=1.5):
    if kind == "fixed":
        return mean
    if kind == "poisson":
        return rng.expovariate(1 / mean)
    return rng.lognormvariate(math.log(mean) - spread**2 / 2, spread)


def simulate(rng, rules, *, prefix, tail, reads, gap, arrivals, hit_rate=1, growth=0, parallel=1, keep_alive=0):
    def scale(prompt):
        return rules["long"] if prompt > rules.get("over", math.inf) else 1

    ttl, now, cost = rules["ttl"], 0.0, 0.0
    stored, expires, sightings = 0, -math.inf, 0
    for i in range(reads + 1):
        history = prefix + i * growth
        alive = now <= expires
        sightings = sightings if alive else 0
        seen_enough = sightings >= (2 if rules.get("detects") and tail else 1)
        hit = alive and i >= parallel and seen_enough and rng.random() < hit_rate
        if history < rules["minimum"]:
            units = history
        elif "storage" in rules:
            cost += 0 if hit else prefix * (1 + rules["storage"] * ttl / 3600)
            units = rules["read"] * prefix + i * growth
        else:
            read = stored - growth if rules.get("detects") and tail else stored  # the last two prompts' common part
            units = rules["read"] * read + rules["write"] * (history - read) if hit else rules["write"] * history
        cost += (units + tail) * scale(history + tail)
        if history >= rules["minimum"]:
            stored, sightings = history, sightings + 1
            expires = now + ttl if rules["renews"] or not hit else max(expires, now + rules.get("read_keeps", 0))
        following = math.inf if i == reads else now + (0 if i + 1 < parallel else draw_gap(rng, arrivals, gap))
        for k in range(1, keep_alive + 1):
            if stored and now + k * 0.9 * ttl < following:
                cost += rules["read"] * stored * scale(stored)
                expires = now + k * 0.9 * ttl + ttl
        now = following
    return cost
