from shop import prices


def refund(cents, is_opened):
    paid = prices.calc(cents)
    return paid // 2 if is_opened else paid
