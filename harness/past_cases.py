"""A small history of three kinds of trouble, each with its own answers."""

KINDS = [
    (
        "Chipped tablets with broken edges at press {}",
        "Equipment failure,major,Equipment wear or failure,Repair or replace equipment,effective",
    ),
    (
        "Carton shows the wrong leaflet and expiry print on line {}",
        "Packaging or labelling error,critical,Inadequate procedure,Add a control or check;Train staff,"
        "effective;ineffective",
    ),
    (
        "Logbook signature missing for shift {}",
        "Documentation error,minor,Inadequate training,Revise a procedure,",
    ),
]
PAST_CASES = "id,date,description,category,risk,root_cause,actions,effectiveness\n" + "".join(
    f"DEV-{day}{kind},2025-03-{day:02},{text.format(day)},{answers}\n"
    for day in range(1, 13)
    for kind, (text, answers) in enumerate(KINDS)
)
