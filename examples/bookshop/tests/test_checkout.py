from decimal import Decimal

import pytest
from bookshop.cart import Book, Cart
from bookshop.checkout import invoice_for, shipping_for

NOVEL = Book("Middlemarch", Decimal("12.50"), 700)
ATLAS = Book("An Atlas of Clouds", Decimal("48.00"), 1900)


def cart_of(*books):
    cart = Cart()
    for book in books:
        cart.add(book)
    return cart


def test_copies_add_up():
    cart = cart_of(NOVEL, NOVEL, ATLAS)
    assert (cart.subtotal, cart.grams) == (Decimal("73.00"), 3300)


def test_a_removed_book_costs_nothing():
    cart = cart_of(NOVEL, ATLAS)
    cart.remove(ATLAS)
    assert cart.subtotal == NOVEL.price


def test_a_cart_refuses_zero_copies():
    with pytest.raises(ValueError, match="0 copies"):
        Cart().add(NOVEL, 0)


@pytest.mark.parametrize(("grams", "value", "due"), [(700, 20, "2.40"), (1001, 20, "4.80"), (5000, 60, "0")])
def test_shipping(grams, value, due):
    assert shipping_for(grams, Decimal(value)) == Decimal(due)


def test_plain_invoice():
    assert invoice_for(cart_of(NOVEL)).total == Decimal("15.78")


def test_an_unknown_coupon_changes_nothing():
    assert invoice_for(cart_of(ATLAS), "GUESS") == invoice_for(cart_of(ATLAS))


def test_a_coupon_lowers_the_tax():
    assert invoice_for(cart_of(ATLAS), "bookclub").tax == Decimal("2.52")


def test_a_coupon_can_cost_the_free_shipping():
    assert invoice_for(cart_of(NOVEL, ATLAS), "WELCOME").total == Decimal("65.46")
