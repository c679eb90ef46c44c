from shop.prices import calc, calc_shipping


def total(prices, grams):
    return sum(calc(cents) for cents in prices) + calc_shipping(grams)
