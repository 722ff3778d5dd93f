"""Places that bear out a nationality. Most countries are too rare in the corpora to be counted."""

_PLACES = {
    "American": """us usa america states alabama alaska arizona arkansas california colorado
        connecticut delaware florida hawaii idaho illinois indiana iowa kansas kentucky louisiana
        maine maryland massachusetts michigan minnesota mississippi missouri montana nebraska nevada
        york carolina dakota ohio oklahoma oregon pennsylvania rhode tennessee texas utah vermont
        virginia washington wisconsin wyoming chicago boston""",
    "British": "uk kingdom britain england scotland wales london",
    "English": "england london manchester liverpool birmingham yorkshire lancashire essex surrey",
    "Scottish": "scotland glasgow edinburgh",
    "Canadian": "canada ontario quebec alberta manitoba saskatchewan scotia toronto montreal",
    "Australian": "queensland tasmania sydney melbourne nsw",
    "Dutch": "netherlands holland amsterdam",
    "Czech": "czechoslovakia czechia prague",
    "Soviet Russian": "ussr moscow",
}
_PAIRS = """
    afghanistan Afghan; algeria Algerian; angola Angolan; bahamas Bahamian; bahrain Bahraini;
    barbados Barbadian; belgium Belgian; benin Beninese; bosnia Bosnian; botswana Motswana;
    burkina Burkinabé; burma Burmese; myanmar Burmese; chad Chadian; chile Chilean; china Chinese;
    congo Congolese; cyprus Cypriot; denmark Danish; egypt Egyptian; finland Finnish; fiji Fijian;
    france French; paris French; gabon Gabonese; germany German; berlin German; ghana Ghanaian;
    greece Greek; guam Guamanian; guyana Guyanese; haiti Haitian; hungary Hungarian; iran Iranian;
    iraq Iraqi; ireland Irish; dublin Irish; italy Italian; rome Italian; ivoire Ivorian;
    ivory Ivorian; japan Japanese; tokyo Japanese; kosovo Kosovar; laos Laotian; lebanon Lebanese;
    madagascar Malagasy; mali Malian; malta Maltese; mexico Mexican; monaco Monégasque;
    nepal Nepalese; norway Norwegian; oman Omani; panama Panamanian; peru Peruvian;
    philippines Filipino; poland Polish; portugal Portuguese; rico Rican; slovakia Slovak;
    somalia Somali; spain Spanish; sudan Sudanese; sweden Swedish; switzerland Swiss;
    thailand Thai; togo Togolese; turkey Turkish; uae Emirati; emirates Emirati;
    uzbekistan Uzbek; wales Welsh; yemen Yemeni; kyrgyzstan Kyrgyz; tajikistan Tajik
"""


def demonyms() -> list[tuple[str, str]]:
    """(place, nationality) as keys. A pair such as Cuba and Cuban needs no entry."""
    pairs = [(place, name) for place, name in map(str.split, _PAIRS.split(";"))]
    for names, places in _PLACES.items():
        pairs += [(place, name) for place in places.split() for name in names.split()]
    return [(place, name.lower()) for place, name in pairs]
