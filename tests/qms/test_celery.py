from qms.celery import app


def test_only_long_jobs_go_to_the_queue_for_long_tasks():
    app.loader.import_default_modules()
    names = [name for name in app.tasks if not name.startswith(("celery.", "tests."))]
    long = {
        name.rpartition(".")[2] for name in names if app.amqp.router.route({}, name)["queue"].name == "fits"
    }
    assert long == {
        "fit",
        "prepare_document",
        "run_import",
        "sweep_imports",
        "run_recheck",
        "fetch_encoder",
        "fits_heartbeat",
        "study",
    }
