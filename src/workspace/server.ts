import { resolve } from 'node:path'
import type { Readable } from 'node:stream'
import type { Handlers } from '../protocol/peer'
import { projectInstructions } from '../system/instructions'
import { removeFolder } from '../system/remove-folder'
import { RunStates } from './commands/run-state'
import { removeOutputs, saveOutput } from './commands/saved-output'
import { FileFinder } from './files/finder'
import { locateTemp } from './files/temp'
import type { WorkspaceClient, WorkspaceMethods } from './interface'
import { gitState } from './snapshots/git-state'
import { snapshotHandlers } from './snapshots/handlers'
import { followLinks, gatherFacts } from './tools/facts'
import { stopForPerson } from './tools/jobs'
import { previewTool, runTool } from './tools/run-tool'

// The workspace's side of `interface.ts`. What is slow to load is loaded on first use, so that a host starts quickly.

const checkout = () => import('./worktrees/checkout')
const transfer = () => import('./machines/transfer')
const branch = () => import('./branches/branch')
const ship = () => import('./branches/ship')
const forge = () => import('./branches/forge')
const ports = () => import('./commands/ports')

/** `folder` is private to this server, and holds the temp folders of its runs. It goes when the process does. */
export function createWorkspace(folder: string, engine: WorkspaceClient) {
  const runs = new RunStates(folder)
  const finder = new FileFinder()
  process.on('exit', () => {
    runs.killCommands()
    removeFolder(folder)
  })
  const handlers: Handlers<WorkspaceMethods> = {
    facts: gatherFacts,
    tool: (request, context) => runTool({ ...context, request, engine, state: runs.of(request.run) }),
    toolUnlessLinked: ({ paths, ...request }, context) =>
      paths.every((path) => followLinks(path) === resolve(path)) ? handlers.tool(request, context) : null,
    preview: previewTool,
    terminals: ({ run }) => runs.of(run).terminals.list(),
    terminalOutput: ({ run, id, from }) => runs.of(run).terminals.read(id, from),
    terminalInput: ({ run, id, data }) => runs.of(run).terminals.type(id, data),
    temp: (params) => locateTemp(runs.of(params.run).scratch, params),
    ports: async ({ run }) => (await ports()).listeningPorts(runs.of(run)),
    portOpen: async ({ run, port }) => (await ports()).openConnection(runs.of(run), port),
    portRead: async ({ id }) => (await ports()).readConnection(id),
    portWrite: async ({ id, data }) => (await ports()).writeConnection(id, data),
    portClose: async ({ id }) => (await ports()).closeConnection(id),
    stopJob: ({ run, id }) => stopForPerson(runs.of(run), id).then(() => null),
    sandboxProblem: async () => (await import('./sandbox/sandbox')).sandboxProblem(),
    secrets: async (params, { signal }) => (await import('./secrets/project-secrets')).projectSecrets(params, signal),
    historyHoldsSecrets: async (params, { signal }) =>
      (await import('./secrets/project-secrets')).historyHoldsSecrets(params, signal),
    gitState: ({ root }) => gitState(root),
    instructions: projectInstructions,
    hook: async (request, { signal }) =>
      (await import('./commands/hook')).runHook(request, { engine, state: runs.of(request.run), signal }),
    findFiles: ({ project, query }) => finder.find(project, query),
    relink: async (params) => (await import('./files/hard-links')).relink(params),
    saveOutput,
    removeOutputs,
    release: ({ run }) => runs.release(run).then(() => null),
    ...snapshotHandlers,
    treeToSend: async (params) => (await transfer()).treeToSend(params),
    objectsToSend: async (params) => (await transfer()).objectsToSend(params),
    packObjects: async (params) => (await transfer()).packObjects(params),
    landChanges: async (params) => (await transfer()).landChanges(params),
    createBranch: async (params) => (await branch()).createBranch(params),
    reopenBranch: async (params) => (await branch()).reopenBranch(params),
    syncBranch: async (params) => (await branch()).syncBranch(params),
    mergeBase: async (params) => (await branch()).mergeBase(params),
    madeLeftOut: async (params) => (await branch()).madeLeftOut(params),
    uncommitted: async (params) => (await ship()).uncommitted(params),
    commitFiles: async (params) => (await ship()).commitFiles(params),
    pushBranch: async (params) => (await ship()).pushBranch(params),
    createPullRequest: async (params) => (await forge()).createPullRequest(params),
    readPullRequest: async (params) => (await forge()).readPullRequest(params),
    readCheckLog: async (params) => (await forge()).readCheckLog(params),
    placeWorktree: async (params) => (await checkout()).placeWorktree(params),
    fillWorktree: async (params, context) => (await checkout()).fillWorktree(params, context),
    separateWorktree: async (params) => (await checkout()).separateWorktree(params),
    removeWorktree: async (params) => (await checkout()).removeWorktree(params),
    removeSpares: async (params) => (await checkout()).removeSpares(params),
  }
  return { handlers, runs }
}

/** Feeds the peer from a stream. However the engine goes, that ends or the terminal hangs up, and this process with it. */
export function serveUntilClosed(input: Readable, peer: { receive(text: string): void }): void {
  input.setEncoding('utf8').on('data', (text: string) => peer.receive(text))
  input.on('error', (error) => console.error(error.message))
  input.on('close', () => process.exit())
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
  // One run's stray promise must not end all the others.
  process.on('unhandledRejection', (error) => console.error(error))
}
