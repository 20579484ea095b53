import { Refusal } from '../../../protocol/errors'
import { plural } from '../../../protocol/text'
import { testExternalAgent } from '../../features/external/turn'
import type { Core } from '../core'
import type { Exam } from './examine'

/** One for each server and external agent that the settings name. A built-in provider's own address is never contacted. */
export function serverExams(core: Core, project: string | undefined): Exam[] {
  const { providers, acp } = core.config.settings(project)
  return [
    ...Object.entries(providers).flatMap(([id, { baseUrl }]) => (baseUrl ? checkModelServer(core, id) : [])),
    ...mcpExams(core, project),
    ...Object.keys(acp).map((name) => checkExternalAgent(core, name, project)),
  ]
}

const checkModelServer = ({ config, hosts }: Core, id: string): Exam => ({
  name: `server ${id}`,
  advice: `Start the server, or correct providers.${id} in config.json.`,
  async look() {
    // A provider takes any id, and the address and the key are the same for all.
    const { model } = await config.models.resolve(`${id}/any`)
    const { apiKey, aws, google } = await config.models.access(model)
    if (aws || google)
      return { status: 'ok', detail: 'There are credentials for it. It lists no models, so it was not asked.' }
    const status = await hosts.any().call('probe', { model, apiKey })
    if (status === 401 || status === 403) {
      const advice = `Correct providers.${id}.apiKey, or enter the key again in Settings → Models.`
      return { status: 'failed', detail: `It refuses the key (HTTP ${status}).`, advice }
    }
    if (status < 300) return { status: 'ok', detail: 'It answers.' }
    const detail = `It answers, but with HTTP ${status} when asked for its models. Some gateways list none.`
    return { status: 'warning', detail, advice: `If requests fail too, correct providers.${id}.baseUrl.` }
  },
})

function mcpExams({ config, extensions }: Core, project: string | undefined): Exam[] {
  const problems: string[] = []
  config.sources.servers(project, problems)
  const unreadable = problems.map((detail): Exam => {
    const advice = 'Correct that file.'
    return { name: 'mcp', advice, look: () => ({ status: 'failed', detail, advice }) }
  })
  const servers = extensions.servers.in(project).map(
    (server): Exam => ({
      name: `mcp ${server.spec.name}`,
      advice: 'Correct its command or url, or remove its entry.',
      async look() {
        // Runs may be using one that is up.
        if (server.view.status !== 'ready') await server.restart()
        const { error, tools, leftOut, signIn } = server.view
        if (signIn === 'needed')
          return {
            status: 'failed',
            detail: 'It needs you to sign in.',
            advice: `Run "offshoot login ${server.spec.name}".`,
          }
        if (error) throw new Refusal(error)
        if (!leftOut.length) return { status: 'ok', detail: `It offers ${plural(tools.length, 'tool')}.` }
        const detail = leftOut.map(({ name, reason }) => `The tool ${name} is left out: ${reason}`).join('\n')
        return { status: 'warning', detail, advice: 'Update the server, or tell its makers.' }
      },
    }),
  )
  return [...unreadable, ...servers]
}

const checkExternalAgent = (core: Core, name: string, project: string | undefined): Exam => ({
  name: `agent ${name}`,
  advice: `Install it and sign in to it, or correct acp.${name} in config.json.`,
  async look() {
    const { title = name, version } = await testExternalAgent(core.config, core.hosts, name, project)
    return { status: 'ok', detail: `${[title, version].filter(Boolean).join(' ')} starts.` }
  },
})

export function machineExams({ config, machines }: Pick<Core, 'config' | 'machines'>): Exam[] {
  return Object.keys(config.settings().machines).map((name) => ({
    name: `machine ${name}`,
    advice: `Check machines.${name} in your config. The machine needs sh, git, and Node 22 or later.`,
    async look() {
      const { summary, lacks } = await machines.test(name)
      if (!lacks.length) return { status: 'ok', detail: summary }
      const advice = 'Subagents can work there as it is. Install what it lacks for them to work as they do here.'
      return { status: 'warning', detail: `${summary}. ${lacks.join(' ')}`, advice }
    },
  }))
}
