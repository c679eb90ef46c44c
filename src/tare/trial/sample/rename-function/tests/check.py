from shop import cart, prices, refunds

assert not hasattr(prices, "calc")
assert prices.price_with_tax(100) == 120
assert prices.calc_shipping(10) == 300
assert cart.total([100, 200], 1500) == 1060
assert refunds.refund(100, is_opened=True) == 60
