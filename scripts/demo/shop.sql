CREATE TYPE order_status AS ENUM ('new', 'paid', 'shipped', 'returned');

CREATE TABLE customers (
  id integer PRIMARY KEY,
  ref uuid NOT NULL,
  name text NOT NULL,
  country char(2) NOT NULL,
  preferences jsonb
);
INSERT INTO customers
SELECT i, md5('customer' || i)::uuid, 'Customer ' || i, (ARRAY['DE', 'FR', 'JP', 'US'])[1 + i % 4],
  CASE WHEN i % 3 > 0 THEN jsonb_build_object('newsletter', i % 2 = 0) END
FROM generate_series(1, 500) i;

CREATE TABLE products (
  id integer PRIMARY KEY,
  title text NOT NULL,
  price numeric(10, 2) NOT NULL,
  tags text[] NOT NULL
);
INSERT INTO products
SELECT i, (ARRAY['Café press', 'Teapot, "Kyūsu"', 'Grinder'])[1 + i % 3] || ' no. ' || i, 4.99 + i * 1.25,
  ARRAY['kitchen', CASE WHEN i % 5 = 0 THEN 'sale' ELSE 'regular' END]
FROM generate_series(1, 40) i;

CREATE TABLE orders (
  id bigint PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers,
  product_id integer NOT NULL REFERENCES products,
  status order_status NOT NULL,
  total numeric(12, 2) NOT NULL,
  placed_at timestamptz NOT NULL
);
CREATE PROCEDURE place_orders(first integer, last integer) LANGUAGE sql AS $$
  INSERT INTO orders
  SELECT i, 1 + i * 7 % 500, p.id, (enum_range(NULL::order_status))[1 + i % 4], p.price * (1 + i % 3),
    timestamptz '2025-01-01 00:00:00+00' + i * interval '17 minutes 0.000123 seconds'
  FROM generate_series(first, last) i JOIN products p ON p.id = 1 + i * 13 % 40
$$;
CALL place_orders(1, 10000);
