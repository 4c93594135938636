"""A month of a route, request by request, sharing no code with the engine. Costs are input-token equivalents."""

import math

from tests.scenario.simulation import draw_gap

DAYS = 30


def requests_of(rng, route):
    """Each request's time, conversation, turn and path of variants, in time order."""
    count, layers = route["conversations"], route.get("prefix", [])
    hours = rng.choices(range(24), route.get("hours", [1] * 24), k=count)
    draws = [
        rng.choices(range(n := each.get("variants", 1)), [k ** -each.get("skew", 0) for k in range(1, n + 1)], k=count)
        for each in layers
    ]
    found = []
    for number, hour in enumerate(hours):
        now = (rng.randrange(DAYS) * 24 + hour + rng.random()) * 3600
        for turn in range(route.get("turns", 1)):
            found.append((now, number, turn, tuple(draw[number] for draw in draws)))
            now += draw_gap(rng, route.get("arrivals", "poisson"), route.get("gap", 1))
    return sorted(found)


def points_of(route, number, turn, path):
    """The key, level and length of each place where the prompt can part from another."""
    points, tokens = [], 0
    for level, layer in enumerate(route.get("prefix", [])):
        points.append((path[: level + 1], level, tokens := tokens + layer["tokens"]))
    turns = range(1, turn + 1) if route.get("growth") else ()
    return points + [((number, "turn", i), len(path), tokens + i * route["growth"]) for i in turns]


def marked(rng, route, rules, lifetimes, warm=0):
    """Breakpoints. `lifetimes(path)` gives a lifetime's rules, or None, for each level."""
    expiry, cost, pinged = {}, 0.0, 0.0
    for now, number, turn, path in requests_of(rng, route):
        points, own = points_of(route, number, turn, path), lifetimes(path)
        prompt = points[-1][2] + route.get("tail", 0)
        marks = [(key, own[level], n) for key, level, n in points if own[level] and n >= rules["minimum"]]
        if warm:
            key, lifetime, tokens = marks[warm - 1]
            cost += (now - pinged) // (0.9 * lifetime["ttl"]) * tokens * rules["read"]
            expiry[key], pinged = math.inf, now
        read = done = max((n for key, _, n in marks if expiry.get(key, -1) >= now), default=0)
        units = 0
        for key, lifetime, tokens in marks:
            if tokens > read or expiry.get(key, -1) < now:
                expiry[key] = now + lifetime["ttl"]
            expiry[key] = max(expiry[key], now + lifetime.get("read_keeps", lifetime["ttl"]))
            units, done = units + max(tokens - done, 0) * lifetime["write"], max(done, tokens)
        units += read * rules["read"] + (prompt - done) * (marks[-1][1]["write"] if rules.get("writes_tail") else 1)
        cost += units * (rules["long"] if prompt > rules.get("over", math.inf) else 1)
    return cost


def stored(rng, route, rules):
    """An explicit cache of all the layers, made whenever none is alive."""
    expiry, cost = {}, 0.0
    for now, number, turn, path in requests_of(rng, route):
        points = points_of(route, number, turn, path)
        tokens = points[len(path) - 1][2]
        if expiry.get(path, -1) < now:
            expiry[path] = now + rules["ttl"]
            cost += tokens * (1 + rules["storage"] * rules["ttl"] / 3600)
        cost += tokens * rules["read"] + points[-1][2] - tokens + route.get("tail", 0)
    return cost


def automatic(rng, route, rules):
    """Any common prefix, or with `twice` only a whole prompt or a prefix that two prompts have shared."""
    used, units, cost = {}, {}, 0.0
    for now, number, turn, path in requests_of(rng, route):
        points, tail = points_of(route, number, turn, path), route.get("tail", 0)
        prompt, ttl = points[-1][2] + tail, rules["ttl"]
        if "fades" in rules:
            ttl *= (rng.choice(rules["fades"]) / ttl) ** rng.random()
        common = [(key, n) for key, _, n in points if now - used.get(key, -math.inf) <= ttl]
        used |= {key: now for key, _, _ in points}
        if rules.get("twice"):
            whole = [(key, n) for key, n in common if now - units.get(key, -math.inf) <= ttl]
            units |= {key: now for key, _ in [*whole, *common[-1:]]} | ({} if tail else {points[-1][0]: now})
            common = whole
        read = min(common[-1][1], prompt - rules.get("holdback", 0)) if common else 0
        read = read - read % rules.get("step", 1) if read >= rules["minimum"] else 0
        cost += (read * rules["read"] + prompt - read) * (rules["scale"](now) if "scale" in rules else 1)
    return cost
