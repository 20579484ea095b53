// The subagent process. The engine starts it with the address of its socket and a private folder.
import '../system/process-defaults'
import { connect } from 'node:net'
import type { EngineMethods, HostMethods } from '../protocol/host'
import type { RunKey } from '../protocol/ids'
import { Peer } from '../protocol/peer'
import { removeFolder } from '../system/remove-folder'
import { generateFor, preloadApi } from './generation'
import { Heartbeat } from './heartbeat'
import { RunStates } from '../workspace/commands/run-state'
import { previewTool, runTool } from '../workspace/tools/run-tool'

const [address, folder] = process.argv.slice(2)
if (!address || !folder) throw new Error('This process is started by Offshoot and is of no use by itself.')

const socket = connect(address).setEncoding('utf8')
const runs = new RunStates(folder)
const heartbeat = new Heartbeat((vitals) => engine.notify('heartbeat', vitals))

function externalOf(run: RunKey) {
  const { external } = runs.of(run)
  if (!external) throw new Error('was lost with its subagent process.')
  return external
}

const engine: Peer<EngineMethods, HostMethods> = new Peer<EngineMethods, HostMethods>((text) => socket.write(text), {
  generate: (params, context) => heartbeat.during(generateFor(runs.of(params.run), params, context)),
  tool: (request, context) => heartbeat.during(runTool({ ...context, request, engine, state: runs.of(request.run) })),
  preview: (request) => heartbeat.during(previewTool(request)),
  externalOpen: (params, { signal }) => {
    const context = { engine, signal, state: runs.of(params.run) }
    return heartbeat.during(import('./external/open').then(({ openExternal }) => openExternal(params, context)))
  },
  externalPrompt: (params, context) => heartbeat.during(externalOf(params.run).prompt(params, context)),
  externalAnswer: ({ run, ask, allowed }) => externalOf(run).answer(ask, allowed),
  terminals: ({ run }) => runs.of(run).terminals.list(),
  terminalOutput: ({ run, id, from }) => runs.of(run).terminals.read(id, from),
  terminalInput: ({ run, id, data }) => runs.of(run).terminals.type(id, data),
  sandboxProblem: () => heartbeat.during(import('../workspace/sandbox/sandbox').then((sandbox) => sandbox.sandboxProblem())),
  secrets: (params, { signal }) =>
    heartbeat.during(import('../workspace/secrets/project-secrets').then(({ projectSecrets }) => projectSecrets(params, signal))),
  probe: (params) => heartbeat.during(import('./probe').then(({ probe }) => probe(params))),
  preload: ({ api }) => heartbeat.during(preloadApi(api).then(() => null)),
  release: ({ run }) => heartbeat.during(runs.release(run).then(() => null)),
})

socket.on('connect', () => console.log(`Subagent process ${process.pid} is ready (Node ${process.version}).`))
// Every model API needs this class. Node loads it on first use, which takes longer than an SDK does.
socket.on('connect', () => new Headers())
socket.on('data', (text: string) => engine.receive(text))
socket.on('error', (error) => console.error(error.message))

// However the engine goes, the socket ends or the terminal hangs up, and nothing of ours may outlive it.
socket.on('close', () => process.exit())
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
process.on('exit', () => {
  runs.killCommands()
  removeFolder(folder)
})
// One run's stray promise must not end all the others.
process.on('unhandledRejection', (error) => console.error(error))
