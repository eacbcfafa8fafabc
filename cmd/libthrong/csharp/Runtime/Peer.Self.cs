#nullable enable
using System;

namespace Throng
{
    // What the game says of its own player.
    public sealed unsafe partial class Peer
    {
        public Id Id => Self().Id;
        public RoomTime Now => Self().Now;
        /// <summary>Set by the server. Zero is none.</summary>
        public ushort Team => Self().Team;
        /// <summary>Whether the server still had this identity's place and fields.</summary>
        public bool Resumed => Self().Resumed != 0;

        private NativeSelf Self()
        {
            var self = Native.Sized<NativeSelf>();
            Native.throng_get_self(handle, &self).Check();
            return self;
        }

        /// <summary>Says where this player is, or was at a time.</summary>
        public void SetState(State state, RoomTime at = default)
        {
            state.Size = (uint)sizeof(State);
            Native.throng_set_state(handle, &state, at.Nanoseconds).Check();
        }

        /// <summary>Like <see cref="SetState"/>, but viewers snap to it.</summary>
        public void Teleport(State state)
        {
            state.Size = (uint)sizeof(State);
            Native.throng_teleport(handle, &state).Check();
        }

        /// <summary>Rides on a player or an entity in view, at an offset in its frame, and gives the
        /// state in the world. It returns false, with the player on foot, once the parent has gone.</summary>
        public bool TrySetStateOn(Id parent, State offset, out State world)
        {
            offset.Size = (uint)sizeof(State);
            world = Native.Sized<State>();
            fixed (State* result = &world) return Native.throng_set_state_on(handle, parent.Value, &offset, result).Accepted();
        }

        /// <summary>Asks for up to <see cref="Limits.MaxTargets"/> players in view at the fastest rate. None clears the targets.</summary>
        public void Target(ReadOnlySpan<Id> players)
        {
            fixed (Id* first = &Native.First(players)) Native.throng_target(handle, first, (nuint)players.Length).Check();
        }

        /// <summary>Makes a player, such as a squad mate, rank as if so many times nearer. 1 undoes it.</summary>
        public void SetWeight(Id player, double weight) => Native.throng_set_weight(handle, player.Value, weight).Check();

        /// <summary>Says how far away the game's aiming ray meets a wall. Zero is a ray with no end.</summary>
        public void SetAimRange(double distance) => Native.throng_set_aim_range(handle, distance).Check();

        /// <summary>Ranks players from a camera apart from the body.</summary>
        public void SetCamera(Camera camera)
        {
            camera.Size = (uint)sizeof(Camera);
            Native.throng_set_camera(handle, &camera).Check();
        }

        /// <summary>Goes back to ranking players from the body.</summary>
        public void ClearCamera() => Native.throng_set_camera(handle, null).Check();

        /// <summary>Changes <see cref="PeerConfig.ViewRadius"/>.</summary>
        public void SetViewRadius(double radius) => Native.throng_set_view_radius(handle, radius).Check();

        /// <summary>Changes <see cref="PeerConfig.BodySize"/>.</summary>
        public void SetBodySize(double size) => Native.throng_set_body_size(handle, size).Check();

        /// <summary>Makes the player a camera that sees and is not seen, or brings it back.</summary>
        public void SetSpectator(bool spectator) => Native.throng_set_spectator(handle, spectator ? 1 : 0).Check();

        /// <summary>Moves a distant player who was drawn in the wrong place to the right one within 0.6 s,
        /// however fast that is. By default it keeps to a believable speed.</summary>
        public void SetQuickCorrections(bool quick) => Native.throng_set_quick_corrections(handle, quick ? 1 : 0).Check();

        /// <summary>Stops, or resumes, all direct traffic with a player, and its messages and actions.</summary>
        public void SetBlocked(Id player, bool blocked) => Native.throng_set_blocked(handle, player.Value, blocked ? 1 : 0).Check();
    }
}
