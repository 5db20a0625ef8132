"""The table of model families. A family's module is imported only when it is asked for."""

from importlib import import_module

from heedmap.core.errors import unknown_name
from heedmap.core.model.classifier import Model

FAMILIES = {
    "bow": "tfidf.BowClassifier",
    "tfidf": "tfidf.TfidfClassifier",
    "lsa": "lsa.LsaClassifier",
    "lda": "lda.LdaClassifier",
    "psif": "psif.PsifClassifier",
    "doc2vec-dm": "doc2vec.DistributedMemoryClassifier",
    "doc2vec-dbow": "doc2vec.DistributedBagClassifier",
    "han": "han.HanClassifier",
    "hwan": "hwan.HwanClassifier",
    "use": "chunked.UseClassifier",
    "use-lstm": "chunked.UseLstmClassifier",
    "use-cnn": "chunked.UseCnnClassifier",
    "bert": "whole_text.BertClassifier",
    "bert-lstm": "chunked.BertLstmClassifier",
    "bert-cnn": "chunked.BertCnnClassifier",
    "longformer": "whole_text.LongformerClassifier",
    "bigbird": "whole_text.BigBirdClassifier",
}
KINDS = FAMILIES | {"huggingface": "hub_classifier.HubClassifier"}  # with those that come trained


def model_class(family: str) -> type[Model]:
    if not isinstance(family, str) or family not in KINDS:
        raise unknown_name("model", family, FAMILIES)
    module, _, name = KINDS[family].rpartition(".")
    found: type[Model] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
