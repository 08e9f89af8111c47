"""Small test ontologies."""

PREFIXES = """
@prefix : <http://example.org/shed#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
SHED = "http://example.org/shed#"

_WINDS = {
    "Mistral": "France", "Bora": "Croatia", "Chinook": "Canada", "Khamsin": "Egypt", "Meltemi": "Greece",
    "Pampero": "Argentina", "Santa_Ana": "United_States", "Levante": "Spain", "Shamal": "Iraq",
    "Loo": "India",
}  # fmt: skip
_NEWSPAPERS = {
    "Le_Monde": "France", "El_Pais": "Spain", "Al-Ahram": "Egypt", "Kathimerini": "Greece",
    "Toronto_Star": "Canada", "The_Hindu": "India", "Le_Figaro": "France", "Boston_Globe": "United_States",
    "La_Vanguardia": "Spain", "Clarin": "Argentina",
}  # fmt: skip

WINDS_AND_NEWSPAPERS_TURTLE = (
    PREFIXES
    + ':LocalWind a owl:Class ; skos:altLabel "wind" .\n:Newspaper a owl:Class .\n'
    + "".join(f":{name} a :LocalWind ; :hasCountry :{country} .\n" for name, country in _WINDS.items())
    + "".join(f":{name} a :Newspaper ; :hasCountry :{country} .\n" for name, country in _NEWSPAPERS.items())
)

FILLINGS_TURTLE = (
    PREFIXES
    + """
:Food a owl:Class . :Drink owl:disjointWith :Food . :Sandwich rdfs:subClassOf :Food .
:SandwichFilling rdfs:subClassOf :Food ; owl:disjointWith :Sandwich .
:CheeseFilling rdfs:subClassOf :SandwichFilling . :FishFilling rdfs:subClassOf :SandwichFilling .
:CheddarFilling rdfs:subClassOf :CheeseFilling, [ owl:onProperty :hasOrigin ; owl:hasValue :England ] .
:GoatCheeseFilling rdfs:subClassOf :CheeseFilling, [ owl:onProperty :hasOrigin ; owl:hasValue :France ] .
:OtherFilling rdfs:subClassOf :CheeseFilling . :TunaFilling rdfs:subClassOf :FishFilling .
:Cola rdfs:subClassOf :Drink . :England a :Country . :France a :Country .
:hasOrigin rdfs:domain :Food ; rdfs:range :Country .
:hasVolume a owl:DatatypeProperty ; rdfs:domain :Drink ; rdfs:range xsd:decimal .
"""
)
NAMESAKE_FILLINGS_TURTLE = (
    FILLINGS_TURTLE + ':Snapshot rdfs:label "cheese filling" . :Selfie rdfs:subClassOf :Snapshot .'
)

CATALOGUE_WITH_HIERARCHY_TURTLE = """
@prefix : <urn:mioe:> .
@prefix my: <urn:my:> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix schema: <https://schema.org/> .
my:gulls a :Class ; :name "gull" ; :axiom "instance_of" ; :parent "seaside" .
my:ships a :Class ; :name "ship" ; :axiom "instance_of" .
[] a my:gulls ; :name "Kehaar" . [] a my:ships ; :name "Pequod" .
[] a :Templates ; :relation "instance_of" ; :template "So {subject} is" .
my:animal a owl:Class ; rdfs:label "animal" .
my:bird a owl:Class ; rdfs:label "bird" ; rdfs:subClassOf my:animal .
my:gull a owl:Class ; rdfs:label "gull" ; rdfs:subClassOf my:bird .
my:vessel a owl:Class ; rdfs:label "vessel" ; owl:disjointWith my:animal .
my:ship a owl:Class ; rdfs:label "ship" ; rdfs:subClassOf my:vessel .
my:wingspan a rdf:Property ; rdfs:label "wingspan" ; schema:domainIncludes my:bird .
my:crew a rdf:Property ; rdfs:label "crew" ; schema:domainIncludes my:vessel .
"""
