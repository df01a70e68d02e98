from decimal import ROUND_HALF_UP, Decimal

BULK_DISCOUNTS = [(10, Decimal("0.15")), (3, Decimal("0.05"))]
FREE_SHIPPING_FROM = Decimal("50.00")


def line_total(price, quantity):
    if quantity < 1:
        raise ValueError(f"quantity must be at least 1, not {quantity}")
    discount = next((rate for least, rate in BULK_DISCOUNTS if quantity >= least), 0)
    return to_cents(price * quantity * (1 - discount))


def shipping(subtotal, books):
    if books == 0 or subtotal >= FREE_SHIPPING_FROM:
        return Decimal("0.00")
    return min(Decimal("3.50") + Decimal("0.75") * (books - 1), Decimal("8.00"))


def split_evenly(amount, people):
    share, left_over = divmod(int(amount * 100), people)
    return [Decimal(share + (person < left_over)).scaleb(-2) for person in range(people)]


def to_cents(amount):
    return amount.quantize(Decimal("0.01"), rounding=ROUND_HALF_UP)
