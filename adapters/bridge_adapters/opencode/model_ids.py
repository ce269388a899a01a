"""bridge names a model as `provider/model`."""

from bridge_adapters.common.schema import as_object, as_text


def model_id(reference: object) -> str:
    """OpenCode's messages and agents say `modelID` where its sessions say `id`. It is empty if no model is named."""
    named = as_object(reference)
    model = as_text(named.get("modelID")) or as_text(named.get("id"))
    return model and f"{as_text(named.get('providerID'))}/{model}"


def provider_of(model: str) -> str:
    return model.partition("/")[0]
