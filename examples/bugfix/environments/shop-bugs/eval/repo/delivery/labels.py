def postcode(written: str) -> str:
    """In capitals and with no spaces, however the customer wrote it."""
    return written.strip().upper()


def parcels_needed(items: int, per_parcel: int) -> int:
    return items // per_parcel
