"""The Python API. Import these from `streammine` itself, which lists them in `__all__`."""

from streammine.api.comparing import Differences as Differences
from streammine.api.comparing import compare as compare
from streammine.api.once import mine as mine
from streammine.api.results import Results as Results
from streammine.api.sliding import Miner as Miner
from streammine.batch import Itemset as Itemset
from streammine.model import Added as Added
from streammine.model import Removed as Removed
from streammine.model import Rule as Rule
from streammine.model import Signal as Signal
from streammine.model import Updated as Updated
from streammine.rules import Bundle as Bundle
from streammine.rules import Companion as Companion
from streammine.rules import Companions as Companions
from streammine.rules import ItemSales as ItemSales
from streammine.rules import Offer as Offer
from streammine.shoppers import ItemDifference as ItemDifference
from streammine.shoppers import Substitute as Substitute
from streammine.shoppers import Substitutes as Substitutes
from streammine.signals.sentences import sentence as sentence
from streammine.stream.slides import SlideCount as SlideCount
