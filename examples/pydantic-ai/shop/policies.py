POLICIES = {
    "returns": "Returns are free within 45 days.",
    "shipping": "Shipping costs $4.90.",
    "warranty": "The warranty lasts 2 years.",
}
