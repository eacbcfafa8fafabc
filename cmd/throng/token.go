package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/rendezvous"
)

func newTokenCommand() *cobra.Command {
	var (
		keyFile, room string
		ttl           time.Duration
		export        bool
	)
	cmd := &cobra.Command{
		Use:   "token --key-file FILE {PUBLIC_KEY | ID | --export-signing-key}",
		Short: "Make an admission token",
		Long: `Token prints a token that admits one player to one room of a server that
runs with --require-token. The player passes it as Config.Token, or adds
&token=TOKEN to the join URL.

Name the player by its public key, of 43 characters, and no other key can use the
token. One for an ID admits any key with that ID. A key may start with a dash, so
put -- before it.

FILE is the server's key file, or a signing key exported from it. A signing key
can make tokens and nothing else, so it is the one to give to a backend.`,
		Example: `  throng token --key-file server.key --room arena --ttl 5m 1f3a5c7e9b2d4f60
  throng token --key-file server.key --room arena -- "$PUBLIC_KEY"
  throng token --key-file server.key --export-signing-key > signing.key`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := applyEnvironment(cmd, "key-file"); err != nil {
				return err
			}
			switch {
			case keyFile == "":
				return usagef("--key-file is required")
			case export == (len(args) == 1):
				return usagef("give either a player's id or public key, or --export-signing-key")
			case ttl < time.Second:
				return usagef("--ttl is %v, and must be at least 1s", ttl)
			}
			signer, err := rendezvous.LoadTokenSigner(keyFile)
			if err != nil {
				return err
			}
			line := signer.Export()
			if !export {
				if line, err = signFor(signer, args[0], room, time.Now().Add(ttl)); err != nil {
					return usageError{err}
				}
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
			return err
		},
	}
	f := cmd.Flags()
	f.StringVar(&keyFile, "key-file", "", "the server's key `FILE`, or a signing key (or $THRONG_KEY_FILE)")
	f.StringVar(&room, "room", rendezvous.DefaultRoom, "the `NAME` of the room to admit the player to")
	f.DurationVar(&ttl, "ttl", 10*time.Minute, "how long the player has to join")
	f.BoolVar(&export, "export-signing-key", false, "print the signing key instead of a token")
	return cmd
}

// signFor makes a token for a player who is named by ID or by public key.
func signFor(signer *rendezvous.TokenSigner, player, room string, expiry time.Time) (string, error) {
	id, idErr := parsePlayerID(player)
	if idErr == nil {
		return signer.Sign(id, room, expiry)
	}
	key, err := rendezvous.ParsePublicKey(player)
	if err != nil {
		return "", fmt.Errorf("%w; nor is it a public key: %w", idErr, err)
	}
	return signer.SignKey(key, room, expiry)
}

// parsePlayerID takes all 16 digits, so that a cut id does not name someone else.
func parsePlayerID(text string) (rendezvous.ID, error) {
	var id rendezvous.ID
	if len(text) != 16 || id.UnmarshalText([]byte(text)) != nil || id == 0 || id.IsEntity() {
		return 0, fmt.Errorf("%q is not a player's id, which is 16 hexadecimal digits and starts with 0 to 7", text)
	}
	return id, nil
}
