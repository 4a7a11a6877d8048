ARG BASE_IMAGE=python:3.13-slim-trixie@sha256:70729b46c69b4f1e97c4822c1af3df53a1476cf5ddc6c087c0c10bc3a5678c2f

FROM ${BASE_IMAGE} AS build
ENV UV_NO_CACHE=1 UV_PYTHON=/opt/venv/bin/python
COPY requirements/installer.txt requirements/runtime.txt /src/requirements/
RUN python3 -m pip install --quiet --no-cache-dir --target /opt/installer \
        --require-hashes --only-binary :all: -r /src/requirements/installer.txt \
    && python3 -m venv --without-pip /opt/venv \
    && /opt/installer/bin/uv pip install --quiet --require-hashes --only-binary :all: -r /src/requirements/runtime.txt
COPY pyproject.toml README.md LICENSE /src/
COPY gate /src/gate
COPY templates /src/templates
# Each job starts a new container, so what is not compiled here is compiled in every job. Importing the libraries
# compiles the modules that get used, which are a small part of all that they ship.
RUN /opt/installer/bin/uv pip install --quiet --no-deps --no-build-isolation /src \
    && cd /opt/venv/lib/python3*/site-packages \
    && rm -rf numpy/*/tests spacy/tests srsly/tests thinc/tests litellm/proxy/_experimental/out litellm/proxy/swagger \
    && /opt/venv/bin/python -m compileall -q gate \
    && LITELLM_LOCAL_MODEL_COST_MAP=True LITELLM_OFFLINE_MODE=true LITELLM_MODE=PRODUCTION /opt/venv/bin/python -I -c \
        "import gate.cli.action, ctranslate2, github, huggingface_hub, jsonschema, litellm, openai.resources, presidio_analyzer"

FROM ${BASE_IMAGE}
# The commands of git that read and fetch a commit need no Perl.
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt /usr/share/doc/git* /usr/share/perl /usr/lib/*/perl /usr/lib/*/libperl.*
COPY --from=build /opt/venv /opt/venv
# Models go to the runner's temporary folder, which a workflow can cache and no checkout can write to.
ENV HF_HOME=/github/runner_temp/policyeval-models \
    LITELLM_LOCAL_MODEL_COST_MAP=True \
    LITELLM_OFFLINE_MODE=true \
    LITELLM_MODE=PRODUCTION
# No shell, which would drop the inputs that have a hyphen in their name. -I keeps the workspace off the import path.
ENTRYPOINT ["/opt/venv/bin/python", "-I", "/opt/venv/bin/policyeval", "action"]
