"""Every documented Python name stays importable, with its documented keyword parameters."""

import inspect
from pkgutil import resolve_name

import pytest

DOCUMENTED_NAMES = {
    "mioe_engine": """Study load_study plan_study estimate run_study rescore find_study open_study load_patches
        load_methods to_pyvene export_pyvene Method Subspace Event Site Trial Results""",
    "mioe_engine:Results": """summary scores by_class class_pairs examples accuracy best layer_profiles plane windows
        against_paper against_controls difference confusions role_gaps rank_correlations reciprocal_gaps
        reciprocal_pairs by_name by_shared_value by_attribute published chosen find_trials export_pairs failures
        graded site_map latents losses get_losses get_kind_losses selectivity distances iso_floor
        dropped_configurations entailment entailment_by_depth entailment_by_class entailment_by_distance
        entailment_examples""",
    "mioe_engine:Method": """trains_on takes_rank fits_vectors seeded forward fit_vectors variants penalty after_step
        parameter_groups rank penalty_key create_for_layer""",
    "mioe_engine.modulation": """Modulation run_modulation open_modulation ConceptVectors.load ConceptVectors.step
        Lab.modulate Lab.interchange""",
    "mioe_engine.modulation:ModulationResults": """curves thresholds summary validation flips examples probes
        taxonomy similarities disagreements entailment questions vectors_path""",
    "mioe_engine.report": "write_report latex_table",
    "mioe_curation": """Workspace Filter Choice.keep Choice.exclude Choice.from_curator Choice.drop_aliases Release
        compute_agreement""",
    "mioe_curation:Workspace": """studies_dir facts add replace remove set_value resolve undo store transaction
        export export_as freeze load_dataset set_subject_forms upgrade_templates equate preview_equate
        list_equivalences remove_equivalence flag unflag export_decisions import_decisions upgrade_hierarchy""",
    "mioe_curation.importing": """import_paths TableOptions AmbiguousSourceError list_sources list_dropped
        prune_source remove_source""",
    "mioe_curation.ontologies": "Ontologies.adopt Ontologies.preview AdoptionPreview SamplePrompt AmbiguousClassError",
    "mioe_curation.sync": """sync Services.configured SyncOptions reconcile ReconcileOptions ReconcileReport
        SubjectMatch AttributeMatch ItemCandidate PropertyCandidate list_subject_matches list_attribute_matches set_qid
        set_pid accept_best_candidates""",
    "mioe_curation.comparison": "compare",
    "mioe_curation.comparison_rules": "ComparisonRules.from_attribute",
    "mioe_curation.dates": "parse_date",
    "mioe_curation.quantities": "parse_quantity",
    "mioe_curation.hierarchy": "distances",
    "mioe_curation.sample": "import_sample",
    "mioe_ontologies.model": "Attribute Subject Value StatementReference Catalogue",
    "mioe_ontologies.errors": "InputError",
    "mioe_ontologies.catalogue": "load_catalogue BUNDLED",
    "mioe_ontologies.lint": "lint",
    "mioe_tui.cli.progress": "progress_bars",
}
DOCUMENTED_KEYWORDS = {
    "mioe_engine:run_study": "progress ray checkpoint_seconds report_failures",
    "mioe_engine:plan_study": "studies dataset",
    "mioe_engine:rescore": "engine",
    "mioe_engine:export_pyvene": "folder",
    "mioe_engine:Method": "width trial study",
    "mioe_engine:Results.export_pairs": "folder",
    "mioe_engine:Results.summary": "part trials settings measures",
    "mioe_engine:Results.by_class": "part trials fold_seeds",
    "mioe_engine:Results.best": "by",
    "mioe_engine:Results.rank_correlations": "others",
    "mioe_engine.modulation:run_modulation": "distances",
    "mioe_engine.modulation:Lab.modulate": "site",
    "mioe_engine.modulation:open_modulation": "folder",
    "mioe_engine.report:write_report": "folder",
    "mioe_curation:Filter": "status class_name subject disputed flagged",
    "mioe_curation:Release": "title creator licence url version published",
    "mioe_curation:Workspace.export": "verified_only release",
    "mioe_curation.ontologies:Ontologies.adopt": "strip_suffix",
    "mioe_curation.importing:TableOptions": "source new_version prune",
    "mioe_curation.sync:SyncOptions": "add accept_fields",
    "mioe_curation.sync:ReconcileOptions": "classes",
    "mioe_ontologies.catalogue:load_catalogue": "folder",
}


def list_documented_paths():
    return [
        f"{parent}{'.' if ':' in parent else ':'}{name}"
        for parent, names in DOCUMENTED_NAMES.items()
        for name in names.split()
    ]


@pytest.mark.parametrize("path", list_documented_paths())
def test_documented_name_resolves(path):
    value = resolve_name(path)
    assert not inspect.ismodule(value), "A submodule shadows the documented name."
    if inspect.isfunction(value):
        # A notebook's help evaluates the annotations, which fails on a name imported only for mypy.
        inspect.signature(value)


@pytest.mark.parametrize(("path", "keywords"), DOCUMENTED_KEYWORDS.items())
def test_documented_function_keeps_keywords(path, keywords):
    assert set(keywords.split()) <= set(inspect.signature(resolve_name(path)).parameters)
