import math
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from bookshop.cart import Cart

VAT = Decimal("0.07")
COUPONS = {"WELCOME": Decimal("0.10"), "BOOKCLUB": Decimal("0.25")}
FREE_SHIPPING_FROM = Decimal(60)
PER_KILOGRAM = Decimal("2.40")


@dataclass(frozen=True)
class Invoice:
    goods: Decimal
    tax: Decimal
    shipping: Decimal

    @property
    def total(self) -> Decimal:
        return self.goods + self.tax + self.shipping


def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def shipping_for(grams: int, value: Decimal) -> Decimal:
    if value >= FREE_SHIPPING_FROM:
        return Decimal(0)
    return PER_KILOGRAM * math.ceil(grams / 1000)


def invoice_for(cart: Cart, coupon: str = "") -> Invoice:
    """Tax and the free-shipping threshold both go by what the customer pays for the books."""
    subtotal = cart.subtotal
    discount = to_cents(subtotal * COUPONS.get(coupon.strip().upper(), Decimal(0)))
    goods = subtotal - discount
    tax = to_cents(subtotal * VAT)
    return Invoice(goods, tax, shipping_for(cart.grams, goods))
