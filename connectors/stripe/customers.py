"""Finding a customer's payments."""

import re
from collections.abc import Iterator

from auditor.connectors.records.payments import Customer
from auditor.connectors.stripe.account import Account
from auditor.connectors.stripe.api import MissingError
from auditor.connectors.stripe.replies import ChargeReply
from auditor.model.reading import Page
from auditor.model.time import EPOCH


def read_customers(account: Account) -> Iterator[Page]:
    """The list of charges needs no permission to read customers, and shows nothing of them."""

    def read(id: str) -> Iterator[list[Customer]]:
        if not re.fullmatch(r"cus_\w{1,250}", id, re.ASCII):
            raise MissingError
        pages = account.api.pages("charges", {"customer": id}, ChargeReply)
        payments = sorted(charge.id for page in pages for charge in page)
        yield [Customer(id=id, at=EPOCH, payments=tuple(payments))] if payments else []

    return account.look_up(Customer, account.request.wants(Customer, "id"), read, Page)
