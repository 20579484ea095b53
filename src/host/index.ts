// The subagent process. The engine starts it with the address of its socket and a private folder.
import '../system/process-defaults'
import { connect } from 'node:net'
import type { HostCallbacks, HostMethods } from '../protocol/host'
import type { RunKey } from '../protocol/ids'
import { type Handlers, Peer } from '../protocol/peer'
import type { WorkspaceCallbacks, WorkspaceMethods } from '../workspace/interface'
import { createWorkspace, serveUntilClosed } from '../workspace/server'
import type { ExternalAgent } from './external/agent'
import { generateFor, histories, preloadApi } from './generation'
import { Heartbeat } from './heartbeat'

type Served = HostMethods & WorkspaceMethods

const [address, folder] = process.argv.slice(2)
if (!address || !folder) throw new Error('This process is started by Offshoot and is of no use by itself.')

const socket = connect(address)
const engine = new Peer<HostCallbacks & WorkspaceCallbacks, Served>((text) => socket.write(text))
const { handlers: workspace, runs } = createWorkspace(folder, engine)
const externalAgents = new Map<RunKey, ExternalAgent>()

function externalOf(run: RunKey): ExternalAgent {
  const agent = externalAgents.get(run)
  if (!agent) throw new Error('was lost with its subagent process.')
  return agent
}

const handlers: Handlers<Served> = {
  ...workspace,
  generate: generateFor,
  async externalOpen(params, { signal }) {
    const context = { engine, signal, state: runs.of(params.run) }
    return (await import('./external/open')).openExternal(params, context, externalAgents)
  },
  externalPrompt: (params, context) => externalOf(params.run).prompt(params, context),
  externalAnswer: ({ run, ask, allowed }) => externalOf(run).answer(ask, allowed),
  probe: async (params) => (await import('./probe')).probe(params),
  preload: ({ api }) => preloadApi(api).then(() => null),
  release(params, context) {
    histories.delete(params.run)
    externalAgents.delete(params.run)
    return workspace.release(params, context)
  },
}
engine.serve(new Heartbeat((vitals) => engine.notify('heartbeat', vitals)).around(handlers))

socket.on('connect', () => console.log(`Subagent process ${process.pid} is ready (Node ${process.version}).`))
// Every model API needs this class. Node loads it on first use, which takes longer than an SDK does.
socket.on('connect', () => new Headers())
serveUntilClosed(socket, engine)
