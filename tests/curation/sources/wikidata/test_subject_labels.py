import json
from dataclasses import replace

import pytest

from mioe_curation.importing import import_paths
from support import fake_wikimedia


@pytest.mark.parametrize("route", ["sync", "import"])
def test_subject_gets_only_narrower_labels_of_its_types(route, create_workspace, fake_services, write_file):
    catalogue = fake_wikimedia.build_catalogue()
    catalogue.classes[0] = replace(catalogue.classes[0], narrower_labels=("Port Town", "village"))
    workspace = create_workspace(catalogue=catalogue)
    if route == "sync":
        fake_services.run_sync(workspace, classes=["town"], subjects=50)
    else:
        import_paths(workspace, [write_file("entities.json", json.dumps(fake_wikimedia.ENTITIES))])
    labels = {subject.name: subject.labels for subject in workspace.load_catalogue().subjects}
    assert len(labels) > 3
    assert {name: values for name, values in labels.items() if values} == {"Ings": ("Port Town",)}
