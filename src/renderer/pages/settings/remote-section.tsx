import { useId, useState } from 'react'
import { renderSVG } from 'uqr'
import { type Device, PAIRING_MINUTES } from '../../../protocol/api/remote'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { desktop, engine, inBrowser } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { Switch } from '../../ui/inputs'
import { ErrorText } from '../../ui/page'
import { EmptyRow, Group, Row } from '../../ui/rows'
import { showFailure } from '../../ui/toast'
import { SchemaRow } from './setting-rows'

const FIELDS = settingsSchema.shape.remote.unwrap().shape

/** The switch moves only once the link that it describes is on show. */
function Pairing() {
  const [owner, setOwner] = useState(false)
  const [link, setLink] = useState<string>()
  const scope = useProjectScope()
  const id = useId()
  const makeLink = (asOwner: boolean) =>
    engine.call('pairingLink', { owner: asOwner, ...scope }).then(({ link }) => {
      setOwner(asOwner)
      setLink(link)
    }, showFailure)

  const about = `A link or its code pairs one device, and works for ${PAIRING_MINUTES} minutes.`
  const code = link && (
    <div className="flex flex-wrap items-center gap-4 pt-1">
      <img
        alt="QR code of the pairing link"
        src={`data:image/svg+xml,${encodeURIComponent(renderSVG(link, { border: 3 }))}`}
        className="size-44 rounded-md border"
      />
      <div className="flex min-w-44 flex-1 flex-col items-start gap-2">
        <code className="select-all break-all text-sm">{link}</code>
        <Button onClick={() => desktop.copyText(link).catch(showFailure)}>Copy link</Button>
      </div>
    </div>
  )
  return (
    <>
      <Row title="Pairing link" description={about} below={code}>
        <Button onClick={() => makeLink(owner)}>{link ? 'New link' : 'Pair a device'}</Button>
      </Row>
      <Row
        title="Pair as an owner"
        description="An owner can do all that this window can. Other devices read, send, answer and stop, but cannot change settings, choose full access or approve a command outside the sandbox."
        controlId={id}
      >
        <Switch id={id} aria-describedby={`${id}-about`} checked={owner} onCheckedChange={makeLink} />
      </Row>
    </>
  )
}

function DeviceRow({ id, name, owner, pairedAt, seenAt }: Device) {
  const when = (at: number) => new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })
  return (
    <Row
      title={name}
      chips={owner && <Chip tone="warn">Owner</Chip>}
      description={`Paired ${when(pairedAt)}. Last connected ${when(seenAt)}.`}
    >
      <Button onClick={() => engine.call('revokeDevice', { id }).catch(showFailure)}>Revoke</Button>
    </Row>
  )
}

export function RemoteSection({ settings }: { settings: Settings }) {
  const { data, error } = useQuery('remoteAccess', {}, whenSetupChanges)
  const rowOf = (key: keyof typeof FIELDS) => (
    <SchemaRow key={key} path={['remote', key]} schema={FIELDS[key]} value={settings.remote[key]} />
  )
  const note = data?.address
    ? `The page is served at ${data.address}`
    : 'Answer and steer from a browser or a phone, with no service in between.'
  return (
    <>
      <Group title="Serving" note={note}>
        {!inBrowser && rowOf('enabled')}
        {data?.address && <Pairing key={data.address} />}
      </Group>
      <ErrorText>{error ?? data?.problem}</ErrorText>
      <Group title="Paired devices">
        {data?.devices.length === 0 && <EmptyRow>None yet.</EmptyRow>}
        {data?.devices.map((device) => (
          <DeviceRow key={device.id} {...device} />
        ))}
      </Group>
      <Group title="Notifications" note="A post has a short title and a link, and never any of the work.">
        <SchemaRow path={['notify']} schema={settingsSchema.shape.notify} value={settings.notify} />
      </Group>
      {/* From a browser, a slip in these would cut off the person who is typing. */}
      {!inBrowser && (
        <Group
          title="Address"
          note="To reach it from elsewhere, use a tunnel such as ssh -L or Tailscale, or a certificate."
        >
          {(['port', 'publicUrl', 'host', 'cert', 'key'] as const).map(rowOf)}
        </Group>
      )}
    </>
  )
}
