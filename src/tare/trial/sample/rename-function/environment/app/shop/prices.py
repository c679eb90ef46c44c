TAX_RATE = 0.2


def calc(cents):
    return round(cents * (1 + TAX_RATE))


def calc_shipping(grams):
    return 300 if grams < 1000 else 700
