FROM python:3.11-slim-bookworm

COPY requirements.txt /opt/gate/
# Compiling every module takes longer than compiling, in each job, the few that get imported.
RUN python -m venv /opt/gate \
 && /opt/gate/bin/pip install --quiet --no-cache-dir --no-compile --disable-pip-version-check \
    --only-binary :all: --require-hashes --no-deps -r /opt/gate/requirements.txt
COPY gate /opt/gate/lib/python3.11/site-packages/gate
ENV PATH=/opt/gate/bin:$PATH

# No shell, which would drop variables such as INPUT_API-KEY. -I keeps the workspace off the
# module path. There is no USER, because only root can reach the workspace.
ENTRYPOINT ["/opt/gate/bin/python", "-I", "-m", "gate", "action"]
