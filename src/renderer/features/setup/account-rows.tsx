import type { ProviderView } from '../../../protocol/api/setup'
import { engine } from '../../client/engine'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { Row } from '../../ui/rows'
import { SignInButton } from './sign-in-button'

function PlanRow({ provider: { id, name, key } }: { provider: ProviderView }) {
  const account = { kind: 'provider', name: id } as const
  const signOut = useAction(() => engine.call('signOut', account))
  const kept =
    key === 'file' ? 'a file that only you can read, as no system keychain could be opened' : "your system's keychain"
  return (
    <Row
      title={name}
      chips={key && <Chip tone="accent">Signed in</Chip>}
      description={`What you use counts toward your subscription and the token budget.${key ? ` The sign-in is kept in ${kept}.` : ''}`}
      below={<ErrorText>{signOut.error}</ErrorText>}
    >
      <SignInButton account={account} title="ChatGPT">
        {key ? 'Sign in again' : 'Continue with ChatGPT'}
      </SignInButton>
      {key && (
        <Button aria-busy={signOut.pending} onClick={signOut.run}>
          Sign out
        </Button>
      )}
    </Row>
  )
}

function CloudRow({ provider: { id, name } }: { provider: ProviderView }) {
  const use = useAction(() => engine.call('setSetting', { path: ['providers', id], value: {} }))
  return (
    <Row
      title={name}
      description="With the cloud credentials on this machine."
      below={<ErrorText>{use.error}</ErrorText>}
    >
      <Button aria-label={`Use ${name}`} aria-busy={use.pending} onClick={use.run}>
        Use
      </Button>
    </Row>
  )
}

/** The ways to a model that need no key to be typed. `configured` are the ids that have an entry in the config. */
export function AccountRows({ providers, configured }: { providers: ProviderView[]; configured: string[] }) {
  const byName = (a: ProviderView, b: ProviderView) =>
    Number(!a.signIn) - Number(!b.signIn) || a.name.localeCompare(b.name)
  return providers.toSorted(byName).map((provider) => {
    const { id, name, key, signIn, cloud } = provider
    if (signIn === 'plan') return <PlanRow key={id} provider={provider} />
    if (key) return null
    if (cloud && !configured.includes(id)) return <CloudRow key={id} provider={provider} />
    return (
      signIn && (
        <Row key={id} title={name} description="Makes a key for Offshoot in your account.">
          <SignInButton account={{ kind: 'provider', name: id }} title={name}>
            {`Sign in to ${name}`}
          </SignInButton>
        </Row>
      )
    )
  })
}
