// The workspace's side of `interface.ts`. Most handlers load their code on first use, so that a host starts quickly.
import type { Handlers } from '../protocol/peer'
import { RunStates } from './commands/run-state'
import type { WorkspaceClient, WorkspaceMethods } from './interface'
import { previewTool, runTool } from './tools/run-tool'

/** `folder` is private to this server, and holds the temp folders of its runs. */
export function createWorkspace(folder: string, engine: WorkspaceClient) {
  const runs = new RunStates(folder)
  const handlers: Handlers<WorkspaceMethods> = {
    tool: (request, context) => runTool({ ...context, request, engine, state: runs.of(request.run) }),
    preview: previewTool,
    terminals: ({ run }) => runs.of(run).terminals.list(),
    terminalOutput: ({ run, id, from }) => runs.of(run).terminals.read(id, from),
    terminalInput: ({ run, id, data }) => runs.of(run).terminals.type(id, data),
    sandboxProblem: async () => (await import('./sandbox/sandbox')).sandboxProblem(),
    secrets: async (params, { signal }) => (await import('./secrets/project-secrets')).projectSecrets(params, signal),
    release: ({ run }) => runs.release(run).then(() => null),
  }
  return { handlers, runs }
}
