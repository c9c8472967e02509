"""The manual's site, for Sphinx. `make docs` builds it."""

import inspect

import wearcast

project = "wearcast"
release = wearcast.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]
smartquotes = False  # It would turn the -- of a flag into a dash.
default_role = "literal"

autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"wearcast {release}"
html_show_copyright = False
html_copy_source = False


def reference():
    """An entry for every public name, and for each class that a public function returns."""
    public = {name: getattr(wearcast, name) for name in wearcast.__all__}
    functions = {name: one for name, one in public.items() if inspect.isfunction(one)}
    classes = {one: f"wearcast.{name}" for name, one in public.items() if name not in functions}
    for function in functions.values():
        kind = inspect.signature(function).return_annotation
        if inspect.isclass(kind) and kind.__module__.startswith("wearcast"):
            classes.setdefault(kind, f"{kind.__module__}.{kind.__name__}")
    members = "\n   :members:\n   :inherited-members: BaseEstimator, RegressorMixin, BaseException"
    # Users build only the estimators and the models themselves; the rest are results.
    entries = {
        "Functions": [f".. autofunction:: wearcast.{name}" for name in functions],
        "Classes": [
            f".. autoclass:: {path}{'' if _built_by_users(kind) else '()'}{members}"
            for kind, path in classes.items()
        ],
    }
    return "".join(
        f"\n## {title}\n" + "".join(f"\n```{{eval-rst}}\n{entry}\n```\n" for entry in listed)
        for title, listed in entries.items()
    )


def _built_by_users(kind):
    return not hasattr(kind, "_repr_html_") or hasattr(kind, "fit")


def setup(app):
    def complete(app, page, source):
        if page == "reference":
            source[0] += reference()

    def inherited_plumbing(app, what, name, member, skip, options):
        """Leave out scikit-learn's routing, and fitted values that the class already lists."""
        return True if name.endswith(("_request", "_routing", "_")) else None

    app.connect("source-read", complete)
    app.connect("autodoc-skip-member", inherited_plumbing)
