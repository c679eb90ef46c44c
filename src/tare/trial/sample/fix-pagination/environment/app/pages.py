def page_count(items, size):
    return max(1, len(items) // size)


def page(items, size, number):
    if not 1 <= number <= page_count(items, size):
        raise IndexError(f"there is no page {number}")
    return items[(number - 1) * size : number * size]
