from collections import Counter
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Book:
    title: str
    price: Decimal
    grams: int


class Cart:
    def __init__(self) -> None:
        self._copies: Counter[Book] = Counter()

    def add(self, book: Book, copies: int = 1) -> None:
        if copies < 1:
            raise ValueError(f"cannot add {copies} copies of {book.title}")
        self._copies[book] += copies

    def remove(self, book: Book) -> None:
        del self._copies[book]

    @property
    def subtotal(self) -> Decimal:
        return sum((book.price * copies for book, copies in self._copies.items()), Decimal(0))

    @property
    def grams(self) -> int:
        return sum(book.grams * copies for book, copies in self._copies.items())
