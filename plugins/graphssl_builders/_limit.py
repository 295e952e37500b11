"""The refusal of a job that is too large for a builder."""


def check_limit(builder: str, quantity: str, size: int, limit: int, remedy: str = "") -> None:
    """Raise a `ValueError` that names the ways out, if `size`, the value of `quantity`, is past `limit`."""
    if size > limit:
        start = f"{remedy}, use" if remedy else "Use"
        raise ValueError(
            f"{builder!r} takes at most {limit:,} {quantity}, but this would be {size:,}. {start} the builder 'knn', "
            "or fit on a sample of the rows and predict the rest."
        )
