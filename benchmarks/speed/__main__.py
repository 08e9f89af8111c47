import typer
from transformers.utils.logging import disable_progress_bar

from . import host, models, paper_scale, sae, stages, studies, subspace_operator, training_step

COMMANDS = {
    "step": training_step.benchmark_step,
    "host": host.benchmark_host,
    "filtering": stages.benchmark_filter,
    "evaluation": stages.benchmark_evaluation,
    "operator": subspace_operator.benchmark_operator,
    "sae": sae.benchmark_sae,
    "study": studies.benchmark_study,
    "scores": studies.compare_scores,
    "scaling": studies.benchmark_scaling,
    "memory": paper_scale.benchmark_memory,
    "gpu": paper_scale.benchmark_gpu,
    "save-model": models.save_random_model,
}

app = typer.Typer(help="Engine speed benchmarks. Each prints Markdown tables.", add_completion=False)
for name, command in COMMANDS.items():
    app.command(name)(command)

if __name__ == "__main__":
    disable_progress_bar()
    app()
