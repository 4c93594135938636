"""A product's month: routes of conversations that share prefixes, each on its cheapest cache policy."""
