"""`pipeline schema`"""

import json


def schema() -> None:
    """Print the JSON Schema of configs, for completion and checking in an editor.

    Save it, and start a config with the line `# yaml-language-server: $schema=schema.json`.

    Examples:

        pipeline schema > schema.json
    """
    from pipeline.config.schema import config_schema
    from pipeline.plugins.registry import Registry

    print(json.dumps(config_schema(Registry()), indent=2))
