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
autodoc_typehints = "none"  # The text says what each argument may be, in plainer words.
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
    returns = dict.fromkeys(functions, "")
    for name, function in functions.items():
        kind = inspect.signature(function).return_annotation
        if inspect.isclass(kind) and kind.__module__.startswith("wearcast"):
            path = classes.setdefault(kind, f"{kind.__module__}.{kind.__name__}")
            returns[name] = f"\n\n   The result's class is :class:`~{path}`."
    members = "\n   :members:\n   :inherited-members: BaseEstimator, RegressorMixin, BaseException"
    # Users build only the estimators and the models themselves; the rest are results.
    entries = {
        "Functions": [f".. autofunction:: wearcast.{name}{returns[name]}" for name in functions],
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

    def swap(old, new):
        """Napoleon takes the words before a colon for a property's type, so the colon hides."""

        def in_docstring(app, what, name, member, options, lines):
            if what in ("property", "attribute") and lines:
                lines[0] = lines[0].replace(old, new)

        return in_docstring

    app.connect("autodoc-process-docstring", swap(":", "\0"), priority=100)
    app.connect("autodoc-process-docstring", swap("\0", ":"), priority=900)
    app.connect("source-read", complete)
    app.connect("autodoc-skip-member", inherited_plumbing)
