import { Refusal } from '../../../protocol/errors'
import type { Config } from '../../config/config'
import type { Exam } from './examine'

export const checkConfig = (config: Config, project?: string): Exam => ({
  name: 'config',
  advice: 'Correct the file at the place named.',
  async look() {
    const { file, problems, ignored, ruleWarnings } = await config.endpoints.settings({ project })
    if (problems.length) throw new Refusal(problems.join('\n'))
    const ofAgents = (await config.agents.list(project)).flatMap(
      (agent) => agent.ruleWarnings?.map((warning) => `${agent.file ?? `Agent ${agent.name}`}: ${warning}`) ?? [],
    )
    const dead = [...ruleWarnings.user, ...ruleWarnings.project, ...ofAgents]
    if (ignored.length) {
      const detail = [...dead, `These settings of the project have no effect: ${ignored.join(', ')}.`].join('\n')
      return { status: 'warning', detail, advice: `A project can only tighten. Move them to ${file}.` }
    }
    if (dead.length) return { status: 'warning', detail: dead.join('\n'), advice: 'Move, correct or remove each rule.' }
    const trust = project ? await config.endpoints.trust({ project }) : undefined
    if (trust?.state !== 'undecided' && trust?.state !== 'declined') return { status: 'ok', detail: file }
    const detail = 'This project is not trusted, so its own settings and servers were not checked.'
    return { status: 'warning', detail, advice: 'Trust it in the window, or add --trust.' }
  },
})

export const checkKeys = (config: Config, project?: string): Exam => ({
  name: 'keys',
  advice: 'Enter a key or sign in, in Settings → Models.',
  async look() {
    const { providers } = await config.models.view(project)
    const configured = config.settings(project).providers
    const lacking = providers.filter(({ id, key }) => !key && Object.hasOwn(configured, id))
    if (lacking.length) {
      const names = lacking.map(({ id, variable }) => (variable ? `${id} (${variable} is not set)` : id))
      const advice = 'Set the variable, or enter a key in Settings → Models.'
      return { status: 'failed', detail: `There is no key for ${names.join(', ')}.`, advice }
    }
    for (const { id, key, signIn } of providers) {
      // These can end while nobody looks.
      if (key === 'cloud' || (key && signIn === 'plan'))
        await config.models.access((await config.models.resolve(`${id}/any`)).model)
    }
    const usable = providers.flatMap(({ id, key, signIn }) =>
      key ? `${id}: ${signIn === 'plan' ? `signed in (${key})` : key === 'not-needed' ? 'none needed' : key}` : [],
    )
    if (usable.length) return { status: 'ok', detail: usable.join(', ') }
    const advice = 'Set a key such as ANTHROPIC_API_KEY, or add a key or a local server in Settings → Models.'
    return { status: 'failed', detail: 'There is no key and no local server, so only the tour can run.', advice }
  },
})

export const checkModel = (config: Config, project?: string): Exam => ({
  name: 'model',
  advice: 'Choose a model in Settings → Models, or set "model" in config.json.',
  async look() {
    const reference = await config.models.default(project)
    if (!reference) throw new Refusal('There is no model for a new conversation.')
    const { model: forChildren, models: offered } = config.settings(project).subagents
    for (const named of [reference, ...(forChildren ? [forChildren] : []), ...offered]) {
      await config.models.access((await config.models.resolve(named, project)).model)
    }
    return { status: 'ok', detail: reference }
  },
})
