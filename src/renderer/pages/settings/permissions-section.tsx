import { MODE_TEXTS, type StoredGrant } from '../../../protocol/permissions'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { showInvisible } from '../../../protocol/text'
import { engine, tildePath } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { AdoptionCard } from '../../features/setup/adoption-card'
import { TrustItems } from '../../features/setup/trust-card'
import { useNavigation } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { MODE_CHOICES } from '../../ui/mode-choices'
import { EmptyRow, Group, Row } from '../../ui/rows'
import { showFailure } from '../../ui/toast'
import { RulesEditor } from './rules-editor'
import { SchemaRow, SelectRow } from './setting-rows'

function whereItHolds({ active, conversation, title, project, folder }: StoredGrant): string {
  if (!conversation && !project)
    return 'It held in every project, so it no longer counts. Allow it again where you need it.'
  if (!active) return 'It allowed any arguments, so it no longer counts. A card now offers the exact line.'
  if (!project) return `In “${title}” and its subagents`
  return `Always in ${tildePath(project)}${folder ? `, for subagents that work in ${tildePath(folder)}` : ''}`
}

function GrantRow({ grant }: { grant: StoredGrant }) {
  const { id, tool, pattern, exact, active } = grant
  return (
    <Row
      title={
        <code className="whitespace-pre-wrap text-sm">
          <b className="font-semibold">{tool}</b> {showInvisible(pattern)}
        </code>
      }
      chips={active ? exact && <Chip>Exact line</Chip> : <Chip>Inactive</Chip>}
      description={whereItHolds(grant)}
    >
      <Button
        aria-label={`Revoke ${tool} ${pattern}`}
        onClick={() => engine.call('revokeGrant', { id }).catch(showFailure)}
      >
        Revoke
      </Button>
    </Row>
  )
}

function Grants() {
  const { data: grants, error } = useQuery('grants', {}, whenSetupChanges)
  return (
    <Group title="Remembered approvals" note="What you allowed on a card for more than once. A deny rule still wins.">
      {!grants?.length && <EmptyRow>{error ?? 'There are none.'}</EmptyRow>}
      {grants?.map((grant) => (
        <GrantRow key={grant.id} grant={grant} />
      ))}
    </Group>
  )
}

function ProjectTrust({ project }: { project: string }) {
  const { data } = useQuery('trust', { project }, whenSetupChanges)
  if (!data || data.state === 'not-needed') return null
  const trusted = data.state === 'trusted'
  return (
    <Group title="This project">
      <Row
        title={tildePath(project)}
        description={
          trusted
            ? 'Trusted, so these load:'
            : data.changed
              ? 'New since you trusted it, so these do not run:'
              : 'Not trusted, so these do not load:'
        }
      >
        <Button onClick={() => engine.call('setTrust', { project, trusted: !trusted }).catch(showFailure)}>
          {trusted ? 'Stop trusting' : 'Trust this project'}
        </Button>
      </Row>
      <div className="px-4 py-3">
        <TrustItems items={data.changed ?? data.items} />
      </div>
    </Group>
  )
}

function Imported({ project }: { project?: string }) {
  const { data } = useQuery('imports', { project }, whenSetupChanges)
  if (!data) return null
  const lists = [
    [
      'Rules from other tools',
      'They apply beside yours. Change them in their own files.',
      data.rules.map(({ file, text }) => `${text}  (${file})`),
    ],
    ['Hooks', 'They run outside the sandbox. Yours are under "hooks" in config.json.', data.hooks],
    ['Skipped', 'What your set-up holds that has no effect here.', data.skipped],
  ] as const
  return lists.map(
    ([title, note, items]) =>
      items.length > 0 && (
        <Group key={title} title={title} note={note}>
          <div className="px-4 py-3">
            <TrustItems items={items} label={title} />
          </div>
        </Group>
      ),
  )
}

export function PermissionsSection({ settings }: { settings: Settings }) {
  const project = useNavigation((now) => now.project)
  const hint = `${MODE_TEXTS[settings.mode].hint}.`
  return (
    <>
      <Group title="Where no rule matches">
        <SelectRow path={['mode']} title="Default mode" description={hint} value={settings.mode}>
          {MODE_CHOICES.map(({ value, label }) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </SelectRow>
      </Group>
      <RulesEditor rules={settings.permission} />
      <Group title="Secrets" note="A command that runs without your approval gets no variable that holds a secret.">
        <SchemaRow
          path={['sandbox', 'env']}
          schema={settingsSchema.shape.sandbox.unwrap().shape.env}
          value={settings.sandbox.env}
        />
      </Group>
      <Grants />
      {project && <ProjectTrust project={project} />}
      <AdoptionCard project={project ?? undefined} again />
      <Imported project={project ?? undefined} />
    </>
  )
}
