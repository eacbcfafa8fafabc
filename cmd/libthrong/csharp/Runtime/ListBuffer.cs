#nullable enable
using System;

namespace Throng
{
    /// <summary>An array that the library fills. It grows until the list fits, and is then used again.</summary>
    internal sealed class ListBuffer<T> where T : unmanaged
    {
        private T[] items = new T[1];

        public nuint Capacity => (nuint)items.Length;

        /// <summary>Returns the array, with room for at least so many, and the size of an item in the first.</summary>
        public T[] Prepare(nuint count)
        {
            if (count > Capacity) items = new T[2 * (int)count];
            items[0] = Native.Sized<T>();
            return items;
        }

        public Span<T> First(nuint count) => items.AsSpan(0, (int)count);
    }
}
