from decimal import Decimal

from bookshop.pricing import line_total, shipping

ORDER = [
    ("The Odyssey", Decimal("9.90"), 3),
    ("Metamorphoses", Decimal("12.50"), 1),
]


def receipt(order):
    rows = [(f"{quantity} x {title}", line_total(price, quantity)) for title, price, quantity in order]
    subtotal = sum(amount for _, amount in rows)
    postage = shipping(subtotal, sum(quantity for _, _, quantity in order))
    rows += [("Shipping", postage), ("Total", subtotal + postage)]
    return "\n".join(f"{label:<24}{amount:>8}" for label, amount in rows)


if __name__ == "__main__":
    print(receipt(ORDER))
