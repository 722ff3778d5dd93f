"""What a schema of tables about people holds beside what is learnt from the data."""

from dataclasses import replace

from ctrlgen.sources.schema import Schema, Subject, stem
from ctrlgen.training.demonyms import demonyms

PERSON = Subject(
    "a person",
    """birth born birthdate birthplace birthday birthname dob death died deathdate deathplace
    dateofbirth placeofbirth occupation occupations profession job career nationality citizenship
    spouse wife husband children father mother relatives alma almamater education degree age gender
    sex employer position role club clubs currentclub team teams college sport party office
    predecessor allegiance instrument instruments yearsactive knownfor notableworks residence
    hometown surname firstname lastname fullname realname nickname religion reign debutyear
    associatedacts person player""".split(),
    """price cost sku brand manufacturer maker isbn publisher pages author director starring runtime
    release released population capital elevation postcode headquarters founded founder revenue
    industry employees cuisine food ingredients calories servings rating stock warranty material
    dimensions capacity colour color battery engine bedrooms product category species breed
    opening architect""".split(),
)
# Only these fields bear out a name such as a nationality: a record label's country does not.
NAME_GROUNDS = (
    "place|origin|national|country|citizen|state|resid|allegiance|town|location|team|club|college"
    "|party|branch|constituency|office|league"
)
# Texts spread these over too many words for counting to find them.
ROLE_GROUNDS = {"vocals": "singer", "instrument:": "musician", "associatedacts:": "musician"}


def for_people(schema: Schema) -> Schema:
    grounds = dict(schema.grounds)
    for ground, word in [*ROLE_GROUNDS.items(), *demonyms()]:
        grounds[ground] = sorted({*grounds.get(ground, ()), stem(word)})
    # An infobox's few-valued fields go with words by chance: `female` does not say `actress`.
    fields = {key: replace(usage, values={}) for key, usage in schema.fields.items()}
    return replace(schema, fields=fields, grounds=grounds, subject=PERSON)
